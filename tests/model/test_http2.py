"""HTTP/2 from a client that sends GOAWAY while its response is still on the way, as Node does."""

import json
import socket

from h2 import events
from h2.connection import H2Connection
from hypothesis import given
from hypothesis import strategies as st

from parity.model.http2 import GoawayFilter

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA_TYPE = 0x0
GOAWAY_TYPE = 0x7


def frame(frame_type, stream_id, payload):
    return len(payload).to_bytes(3, "big") + bytes([frame_type, 0]) + stream_id.to_bytes(4, "big") + payload


GOAWAY = frame(GOAWAY_TYPE, 0, bytes(8))


def received_events(connection, client):
    while data := connection.recv(65_536):
        yield from client.receive_data(data)


def test_a_response_is_finished_after_the_clients_goaway(model):
    # Longer than the flow control window, so that most of it is sent after the GOAWAY has been read.
    text = "word " * 50_000
    served = model({"text": text})
    client = H2Connection()
    client.initiate_connection()
    headers = {":method": "POST", ":scheme": "http", ":authority": "parity", ":path": "/model/m/converse"}
    client.send_headers(1, list(headers.items()))
    client.send_data(1, b'{"messages": []}', end_stream=True)
    body = b""
    with socket.create_connection(("127.0.0.1", served.port), timeout=10) as connection:
        connection.sendall(client.data_to_send())
        for event in received_events(connection, client):
            if isinstance(event, events.ResponseReceived):
                connection.sendall(GOAWAY)
            elif isinstance(event, events.DataReceived):
                body += event.data
                client.acknowledge_received_data(event.flow_controlled_length, 1)
                connection.sendall(client.data_to_send())
            elif isinstance(event, events.StreamEnded):
                break
    assert json.loads(body)["output"]["message"]["content"] == [{"text": text}]


PAYLOADS = st.binary(max_size=20) | st.just(GOAWAY)
OTHER_FRAMES = PAYLOADS.map(lambda payload: frame(DATA_TYPE, 1, payload))
MALFORMED_GOAWAYS = st.sampled_from([frame(GOAWAY_TYPE, 1, bytes(8)), frame(GOAWAY_TYPE, 0, bytes(7))])


@given(st.lists(OTHER_FRAMES | MALFORMED_GOAWAYS | st.just(GOAWAY)), st.integers(1, 50))
def test_only_well_formed_goaway_frames_are_removed_however_the_bytes_arrive(frames, read_size):
    data = PREFACE + b"".join(frames)
    goaway_filter = GoawayFilter()
    reads = [data[start : start + read_size] for start in range(0, len(data), read_size)]
    passed = b"".join(goaway_filter.feed(read) for read in reads)
    assert passed == PREFACE + b"".join(each for each in frames if each != GOAWAY)
