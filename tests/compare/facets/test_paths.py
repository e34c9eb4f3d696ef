import copy
import pickle

from hypothesis import given
from hypothesis import strategies as st

from parity.compare.facets.shared import FindingPath, Quoted

numbers = st.integers(0, 10**6)
parts = st.text() | st.text().map(Quoted) | numbers | st.builds(range, numbers, numbers)


@given(st.lists(parts, max_size=5))
def test_a_path_is_read_back_from_its_text(below):
    path = FindingPath.of("files", *below)
    assert FindingPath(str(path)).parts == path.parts
    assert FindingPath(str(path)).general == path.general
    for copied in (copy.deepcopy(path), pickle.loads(pickle.dumps(path))):
        assert (copied, copied.parts) == (path, path.parts)


def test_a_file_name_is_never_taken_for_more_parts():
    path = FindingPath.of("files", Quoted('a"].args[0]'), "executable")
    assert (path.item("files"), path.general) == ('a"].args[0]', "files[*].executable")
