description: A reply that ends because it could not match a strict schema is asked for again.
prompt: What does a pear cost?
model:
  - raw: |+
      event: message_start
      data: {"type":"message_start","message":{"id":"msg_1","type":"message","role":"assistant","model":"claude-opus-5-6","content":[],"stop_reason":null,"usage":{"input_tokens":10,"output_tokens":0}}}

      event: message_delta
      data: {"type":"message_delta","delta":{"stop_reason":"schema_enforcement_failed","stop_sequence":null},"usage":{"output_tokens":5}}

      event: message_stop
      data: {"type":"message_stop"}

  - text: Two euros.
