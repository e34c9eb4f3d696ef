"""Embeddings, as each provider's official client asks for them."""

import array
import base64
import math

import ollama
import openai
import pytest
from google.genai import errors

import parity
from parity.model.conversation import BadRequest
from parity.model.embeddings import embed
from parity.testkit import ScriptedModel
from tests.model.clients import gemini_client, ollama_client, openai_client
from tests.run.services.shops import failing

SMALL = "text-embedding-3-small"
SCENARIO = {"prompt": "Hi.", "model": [{"text": "Hello."}]}


def by_openai(url, texts, dimensions=openai.omit, model=SMALL, **settings):
    with openai_client(url) as client:
        reply = client.embeddings.create(model=model, input=texts, dimensions=dimensions, **settings)
    return [each.embedding for each in reply.data]


def by_gemini(url, texts, dimensions=None, model="gemini-embedding-001", **settings):
    config = {"output_dimensionality": dimensions} | settings
    with gemini_client(url) as client:
        return [
            each.values
            for each in client.models.embed_content(model=model, contents=texts, config=config).embeddings
        ]


def by_ollama(url, texts, dimensions=None, model="nomic-embed-text"):
    return ollama_client(url).embed(model, texts, dimensions=dimensions).embeddings


CLIENTS = [by_openai, by_gemini, by_ollama]


@pytest.fixture(scope="module")
def url():
    with ScriptedModel() as model:
        yield model.base_url


def agent(work):
    def play(prompt, base_url, workspace):
        found = work(base_url)
        with openai_client(base_url) as client:
            reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}])
        return f"{reply.choices[0].message.content} {found or ''}"

    return parity.Agent(play)


@pytest.mark.parametrize(
    ("client", "model", "length"),
    [
        (by_openai, SMALL, 1536),
        (by_openai, "text-embedding-3-large", 3072),
        (by_gemini, "gemini-embedding-001", 3072),
        (by_ollama, "nomic-embed-text", 768),
        (by_ollama, "mxbai-embed-large", 1024),
    ],
)
def test_a_text_always_gets_one_unit_vector_of_the_models_length(url, client, model, length):
    tea, coffee = client(url, ["tea", "café ☕"], model=model)
    assert (len(tea), math.hypot(*tea)) == (length, pytest.approx(1))
    assert [tea] == client(url, "tea", model=model) != [coffee]


def test_every_form_and_encoding_gives_the_same_numbers(url):
    [plain] = by_openai(url, "tea", 768, encoding_format="float")
    [packed] = by_openai(url, "tea", 768, encoding_format="base64")
    assert array.array("f", base64.b64decode(packed)).tolist() == plain
    assert [client(url, "tea", 768) for client in CLIENTS] == [[plain]] * 3
    assert ollama_client(url).embeddings("nomic-embed-text", "tea").embedding == plain


def test_a_list_of_numbers_is_the_tokens_of_one_text(url):
    first, second = by_openai(url, [[1, 2], [2, 1]])
    assert [first] == by_openai(url, [1, 2]) != [second]


@pytest.mark.parametrize("key", ["outputDimensionality", "output_dimensionality"])
def test_gemini_takes_one_text_and_either_spelling_of_its_length(key):
    body = {"content": {"parts": [{"text": "tea"}]}, key: 2}
    assert embed("/v1beta/models/m:embedContent", body, {"tea": [1]}) == (
        {"embedding": {"values": [1, 0]}},
        [{"model": "m", "dimensions": 2, "input": "tea"}],
    )


@pytest.mark.parametrize("client", CLIENTS)
def test_a_scripted_vector_is_filled_up_with_zeros(client):
    trace = agent(lambda url: client(url, ["tea"], 3)).run(SCENARIO | {"embeddings": {"tea": [0.5, -2]}})
    assert trace.final_text == "Hello. [[0.5, -2.0, 0.0]]"


def test_batches_and_encodings_are_spelling_but_texts_and_settings_are_not():
    def asking(*batches, **settings):
        return agent(lambda url: not [by_openai(url, each, **settings) for each in batches])

    def found(candidate):
        return failing(parity.compare_agents(asking(["a", "b"]), candidate, SCENARIO))

    assert found(asking("b", "a", encoding_format="float")) == []
    assert found(asking(["a", "c"])) == [("services.embeddings[1].input", "b", "c")]
    assert ("services.embeddings[0].dimensions", None, 8) in found(asking(["a", "b"], dimensions=8))


def test_geminis_task_type_is_compared():
    query, document = (
        agent(lambda url, kind=kind: not by_gemini(url, "a", task_type=kind))
        for kind in ("RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT")
    )
    assert failing(parity.compare_agents(query, document, SCENARIO)) == [
        ("services.embeddings[0].taskType", "RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT")
    ]


@pytest.mark.parametrize(
    ("client", "error"),
    [(by_openai, openai.BadRequestError), (by_gemini, errors.ClientError), (by_ollama, ollama.ResponseError)],
)
def test_each_client_shows_why_it_was_refused(url, client, error):
    with pytest.raises(error, match="must be a whole number from 1"):
        client(url, "tea", -1)


@pytest.mark.parametrize(
    "body",
    [
        [],
        {"model": "m"},
        *(
            {"input": each}
            for each in (None, 5, {"text": "a"}, [], [[]], [None], [1, "a"], [True], ["a"] * 2049)
        ),
        *({"input": "a", "dimensions": each} for each in (0, "8", True, 1.5, 10**9)),
        {"input": "a", "encoding_format": "floats"},
        {"input": ["a"] * 2048, "dimensions": 16_384},
    ],
    ids=lambda body: str(body)[:50],
)
def test_a_bad_request_is_refused(body):
    with pytest.raises(BadRequest):
        embed("/v1/embeddings", body, {})


@pytest.mark.parametrize(
    "body", [{}, {"requests": []}, {"requests": [5]}, {"requests": [{"content": {"parts": []}}]}]
)
def test_a_bad_request_to_gemini_is_refused(body):
    with pytest.raises(BadRequest):
        embed("/v1beta/models/m:batchEmbedContents", body, {})
