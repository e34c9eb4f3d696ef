prompt: Where are orders 7 and 8?
model:
  - raw: |
      {"id": "resp_1", "object": "response", "created_at": 1, "model": "deepseek-v4-flash", "status": "completed",
       "output": [
        {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "look_up_order",
         "arguments": "{\"order\": \"7\"}"},
        {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
         "content": [{"type": "output_text", "text": "Now the other one.", "annotations": []}]},
        {"type": "function_call", "id": "fc_2", "call_id": "call_2", "name": "look_up_order",
         "arguments": "{\"order\": \"8\"}"}]}
  - text: Both have shipped.
