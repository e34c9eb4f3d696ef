from parity.base.secret_masking import Secrets
from parity.coverage.bundles import changed_in_bundles


def test_only_the_texts_and_numbers_that_differ_are_taken_and_no_key():
    old = b'if(a1.r==="stop"||b>750)q("same",40,"sk-live1234567890abcdefgh")'
    new = b'if(c22.r==="paused"||d>2e3)z("same",40,"aB3dE9xQ7mK2pL5vN8wR4tY6")'
    assert list(changed_in_bundles([old], [new], Secrets())) == ["stop", 750, "paused", 2000]
    assert list(changed_in_bundles([], [new], Secrets())) == []
