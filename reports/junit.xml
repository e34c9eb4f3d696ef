<?xml version="1.0" encoding="utf-8"?>
<testsuites name="parity" tests="39" time="184.308" failures="15" errors="0" skipped="0">
  <testsuite name="M1: Conversation and tool loop" tests="6" time="24.427" failures="0" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="basics/one-call" classname="M1: Conversation and tool loop" time="4.755" />
    <testcase name="basics/parallel-calls" classname="M1: Conversation and tool loop" time="4.378" />
    <testcase name="basics/plain-text" classname="M1: Conversation and tool loop" time="2.868" />
    <testcase name="basics/reasoning" classname="M1: Conversation and tool loop" time="2.911" />
    <testcase name="basics/text-with-call" classname="M1: Conversation and tool loop" time="2.962" />
    <testcase name="basics/two-turns" classname="M1: Conversation and tool loop" time="6.553" />
  </testsuite>
  <testsuite name="M2: Files" tests="6" time="17.003" failures="0" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="files/dollar-patterns" classname="M2: Files" time="2.964" />
    <testcase name="files/edit-keeps-crlf-and-bom" classname="M2: Files" time="2.953" />
    <testcase name="files/edit-keeps-mode" classname="M2: Files" time="2.429" />
    <testcase name="files/two-edits-one-reply" classname="M2: Files" time="2.848" />
    <testcase name="files/unicode" classname="M2: Files" time="2.917" />
    <testcase name="files/write-edit-read" classname="M2: Files" time="2.892" />
  </testsuite>
  <testsuite name="M3: Provider errors and retries" tests="3" time="12.427" failures="0" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="retries/rate-limit" classname="M3: Provider errors and retries" time="4.279" />
    <testcase name="retries/server-error-forever" classname="M3: Provider errors and retries" time="4.865" />
    <testcase name="retries/unauthorized" classname="M3: Provider errors and retries" time="3.283" />
  </testsuite>
  <testsuite name="M4: Streams" tests="6" time="38.316" failures="2" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="streams/awkward-framing" classname="M4: Streams" time="3.017" />
    <testcase name="streams/closed-mid-text" classname="M4: Streams" time="12.113">
      <failure message="differs at requests" type="diverged">  requests  (how many were sent, parting after a cut reply)
    for: {"text":"one two three four five six","cut":{"how":"close"},"repeat":"forever"}
    python  3
    js      1
rerun: parity run streams/closed-mid-text</failure>
    </testcase>
    <testcase name="streams/interleaved-calls" classname="M4: Streams" time="2.949" />
    <testcase name="streams/name-in-every-fragment" classname="M4: Streams" time="3.052" />
    <testcase name="streams/reset-mid-call" classname="M4: Streams" time="14.041">
      <failure message="differs at requests" type="diverged">  requests  (how many were sent, parting after a cut reply)
    for: {"calls":[{"tool":"write","args":{"path":"report.txt","content":"All is well.\n"}}],"cut":{"how":"reset"},"repeat":"forever"}
    python  3
    js      1
rerun: parity run streams/reset-mid-call</failure>
    </testcase>
    <testcase name="streams/split-surrogates" classname="M4: Streams" time="3.144" />
  </testsuite>
  <testsuite name="M5: Bad replies and failing tools" tests="11" time="48.573" failures="6" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="arguments/empty-string" classname="M5: Bad replies and failing tools" time="5.905">
      <failure message="differs at files[&quot;deploy.log&quot;], tool_calls[0].result" type="diverged">  files["deploy.log"]  (only the reference created it)
    for: deploy with no text as its arguments
    python  started␊
    js      (nothing)
  tool_calls[0].result  (what deploy told the model)
    for: deploy with no text as its arguments
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run arguments/empty-string</failure>
    </testcase>
    <testcase name="arguments/huge-integer" classname="M5: Bad replies and failing tools" time="10.451">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    for: add {"a":9007199254740993,"b":2}
    python  9007199254740995
    js      An error occurred while running the tool. Please try again.
rerun: parity run arguments/huge-integer</failure>
    </testcase>
    <testcase name="arguments/malformed" classname="M5: Bad replies and failing tools" time="4.968">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what write told the model)
    for: write {"path": "a.txt", "content": "hel
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run arguments/malformed</failure>
    </testcase>
    <testcase name="arguments/string-for-integer" classname="M5: Bad replies and failing tools" time="3.298">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    for: add {"a":"2","b":3}
    python  5
    js      An error occurred while running the tool. Please try again.
rerun: parity run arguments/string-for-integer</failure>
    </testcase>
    <testcase name="loop/call-with-finish-stop" classname="M5: Bad replies and failing tools" time="3.023" />
    <testcase name="loop/empty-reply" classname="M5: Bad replies and failing tools" time="2.463">
      <failure message="differs at requests, final_text" type="diverged">  requests  (how many were sent)
    for: {"finish":"stop"}
    python  1
    js      2
  final_text
    for: {"finish":"stop"}
    python  (empty)
    js      Hello.
rerun: parity run loop/empty-reply</failure>
    </testcase>
    <testcase name="loop/endless-calls" classname="M5: Bad replies and failing tools" time="3.138" />
    <testcase name="loop/repeated-call-id" classname="M5: Bad replies and failing tools" time="3.115" />
    <testcase name="loop/token-limit" classname="M5: Bad replies and failing tools" time="2.947" />
    <testcase name="loop/tool-raises" classname="M5: Bad replies and failing tools" time="6.103">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what deploy told the model)
    for: deploy {}
    python  An error occurred while running the tool.
    js      An error occurred while running the tool. Please try again.
rerun: parity run loop/tool-raises</failure>
    </testcase>
    <testcase name="loop/unknown-tool" classname="M5: Bad replies and failing tools" time="3.162" />
  </testsuite>
  <testsuite name="M6: Found by parity fuzz" tests="7" time="43.562" failures="7" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="fuzz/exit-code-interrupt" classname="M6: Found by parity fuzz" time="7.446">
      <failure message="differs at exit_code" type="diverged">  exit_code
    for: {"interrupt":{}}
    python  -2
    js      130
rerun: parity run fuzz/exit-code-interrupt</failure>
    </testcase>
    <testcase name="fuzz/requests-empty-reply" classname="M6: Found by parity fuzz" time="7.432">
      <failure message="differs at requests, final_text" type="diverged">  requests  (how many were sent)
    for: an empty reply
    python  1
    js      2
  final_text
    for: an empty reply
    python  (empty)
    js      Done.
rerun: parity run fuzz/requests-empty-reply</failure>
    </testcase>
    <testcase name="fuzz/settle-phase-cut" classname="M6: Found by parity fuzz" time="10.673">
      <failure message="differs at settle_phase, requests" type="diverged">  settle_phase  (exit status 0 against 1)
    for: {"text":"Done.","cut":{"how":"reset"}}
    python  completed
    js      failed
  requests  (how many were sent, parting after a cut reply)
    for: {"text":"Done.","cut":{"how":"reset"}}
    python  2
    js      1
rerun: parity run fuzz/settle-phase-cut</failure>
    </testcase>
    <testcase name="fuzz/tool-results-add" classname="M6: Found by parity fuzz" time="3.194">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    for: add {"a":-7,"b":"2"}
    python  -5
    js      An error occurred while running the tool. Please try again.
rerun: parity run fuzz/tool-results-add</failure>
    </testcase>
    <testcase name="fuzz/tool-results-empty-arguments-add" classname="M6: Found by parity fuzz" time="3.359">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    for: add with no text as its arguments
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run fuzz/tool-results-empty-arguments-add</failure>
    </testcase>
    <testcase name="fuzz/tool-results-malformed-arguments-deploy" classname="M6: Found by parity fuzz" time="3.004">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what deploy told the model)
    for: deploy {
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run fuzz/tool-results-malformed-arguments-deploy</failure>
    </testcase>
    <testcase name="fuzz/tool-results-read" classname="M6: Found by parity fuzz" time="8.454">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what read told the model)
    for: read {"path":"src/main1.py"}
    python  An error occurred while running the tool.
    js      An error occurred while running the tool. Please try again.
rerun: parity run fuzz/tool-results-read</failure>
    </testcase>
  </testsuite>
</testsuites>
