<?xml version="1.0" encoding="utf-8"?>
<testsuites name="parity" tests="39" time="282.079" failures="15" errors="0" skipped="0">
  <testsuite name="M1: Conversation and tool loop" tests="6" time="40.395" failures="0" errors="0" skipped="0">
    <testcase name="basics/one-call" classname="M1: Conversation and tool loop" time="5.482" />
    <testcase name="basics/parallel-calls" classname="M1: Conversation and tool loop" time="5.680" />
    <testcase name="basics/plain-text" classname="M1: Conversation and tool loop" time="5.624" />
    <testcase name="basics/reasoning" classname="M1: Conversation and tool loop" time="5.525" />
    <testcase name="basics/text-with-call" classname="M1: Conversation and tool loop" time="5.474" />
    <testcase name="basics/two-turns" classname="M1: Conversation and tool loop" time="12.610" />
  </testsuite>
  <testsuite name="M2: Files" tests="6" time="33.941" failures="0" errors="0" skipped="0">
    <testcase name="files/dollar-patterns" classname="M2: Files" time="5.862" />
    <testcase name="files/edit-keeps-crlf-and-bom" classname="M2: Files" time="6.383" />
    <testcase name="files/edit-keeps-mode" classname="M2: Files" time="4.361" />
    <testcase name="files/two-edits-one-reply" classname="M2: Files" time="5.908" />
    <testcase name="files/unicode" classname="M2: Files" time="5.947" />
    <testcase name="files/write-edit-read" classname="M2: Files" time="5.480" />
  </testsuite>
  <testsuite name="M3: Provider errors and retries" tests="3" time="20.708" failures="0" errors="0" skipped="0">
    <testcase name="retries/rate-limit" classname="M3: Provider errors and retries" time="6.170" />
    <testcase name="retries/server-error-forever" classname="M3: Provider errors and retries" time="7.693" />
    <testcase name="retries/unauthorized" classname="M3: Provider errors and retries" time="6.845" />
  </testsuite>
  <testsuite name="M4: Streams" tests="6" time="34.937" failures="2" errors="0" skipped="0">
    <testcase name="streams/awkward-framing" classname="M4: Streams" time="5.337" />
    <testcase name="streams/closed-mid-text" classname="M4: Streams" time="6.307">
      <failure message="differs at requests" type="diverged">  requests  (how many were sent, parting after a cut reply)
    python  3
    js      1
rerun: parity run streams/closed-mid-text</failure>
    </testcase>
    <testcase name="streams/interleaved-calls" classname="M4: Streams" time="5.545" />
    <testcase name="streams/name-in-every-fragment" classname="M4: Streams" time="5.552" />
    <testcase name="streams/reset-mid-call" classname="M4: Streams" time="6.810">
      <failure message="differs at requests" type="diverged">  requests  (how many were sent, parting after a cut reply)
    python  3
    js      1
rerun: parity run streams/reset-mid-call</failure>
    </testcase>
    <testcase name="streams/split-surrogates" classname="M4: Streams" time="5.386" />
  </testsuite>
  <testsuite name="M5: Bad replies and failing tools" tests="11" time="78.856" failures="6" errors="0" skipped="0">
    <testcase name="arguments/empty-string" classname="M5: Bad replies and failing tools" time="9.403">
      <failure message="differs at files[&quot;deploy.log&quot;], tool_calls[0].result" type="diverged">  files["deploy.log"]  (only the reference created it)
    python  started␊
    js      (nothing)
  tool_calls[0].result  (what deploy told the model)
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run arguments/empty-string</failure>
    </testcase>
    <testcase name="arguments/huge-integer" classname="M5: Bad replies and failing tools" time="13.724">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    python  9007199254740995
    js      An error occurred while running the tool. Please try again.
rerun: parity run arguments/huge-integer</failure>
    </testcase>
    <testcase name="arguments/malformed" classname="M5: Bad replies and failing tools" time="7.014">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what write told the model)
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run arguments/malformed</failure>
    </testcase>
    <testcase name="arguments/string-for-integer" classname="M5: Bad replies and failing tools" time="5.528">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    python  5
    js      An error occurred while running the tool. Please try again.
rerun: parity run arguments/string-for-integer</failure>
    </testcase>
    <testcase name="loop/call-with-finish-stop" classname="M5: Bad replies and failing tools" time="5.713" />
    <testcase name="loop/empty-reply" classname="M5: Bad replies and failing tools" time="3.911">
      <failure message="differs at requests, final_text" type="diverged">  requests  (how many were sent)
    python  1
    js      2
  final_text
    python  (empty)
    js      Hello.
rerun: parity run loop/empty-reply</failure>
    </testcase>
    <testcase name="loop/endless-calls" classname="M5: Bad replies and failing tools" time="5.566" />
    <testcase name="loop/repeated-call-id" classname="M5: Bad replies and failing tools" time="6.158" />
    <testcase name="loop/token-limit" classname="M5: Bad replies and failing tools" time="5.234" />
    <testcase name="loop/tool-raises" classname="M5: Bad replies and failing tools" time="11.826">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what deploy told the model)
    python  An error occurred while running the tool.
    js      An error occurred while running the tool. Please try again.
rerun: parity run loop/tool-raises</failure>
    </testcase>
    <testcase name="loop/unknown-tool" classname="M5: Bad replies and failing tools" time="4.779" />
  </testsuite>
  <testsuite name="M6: Found by parity fuzz" tests="7" time="73.242" failures="7" errors="0" skipped="0">
    <testcase name="fuzz/exit-code-interrupt" classname="M6: Found by parity fuzz" time="10.519">
      <failure message="differs at exit_code" type="diverged">  exit_code
    python  -2
    js      130
rerun: parity run fuzz/exit-code-interrupt</failure>
    </testcase>
    <testcase name="fuzz/requests-empty-reply" classname="M6: Found by parity fuzz" time="10.650">
      <failure message="differs at requests, final_text" type="diverged">  requests  (how many were sent)
    python  1
    js      2
  final_text
    python  (empty)
    js      Done.
rerun: parity run fuzz/requests-empty-reply</failure>
    </testcase>
    <testcase name="fuzz/settle-phase-cut" classname="M6: Found by parity fuzz" time="12.305">
      <failure message="differs at settle_phase, requests" type="diverged">  settle_phase  (exit status 0 against 1)
    python  completed
    js      failed
  requests  (how many were sent, parting after a cut reply)
    python  2
    js      1
rerun: parity run fuzz/settle-phase-cut</failure>
    </testcase>
    <testcase name="fuzz/tool-results-add" classname="M6: Found by parity fuzz" time="11.674">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    python  -5
    js      An error occurred while running the tool. Please try again.
rerun: parity run fuzz/tool-results-add</failure>
    </testcase>
    <testcase name="fuzz/tool-results-empty-arguments-add" classname="M6: Found by parity fuzz" time="6.136">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run fuzz/tool-results-empty-arguments-add</failure>
    </testcase>
    <testcase name="fuzz/tool-results-malformed-arguments-deploy" classname="M6: Found by parity fuzz" time="5.980">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what deploy told the model)
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run fuzz/tool-results-malformed-arguments-deploy</failure>
    </testcase>
    <testcase name="fuzz/tool-results-read" classname="M6: Found by parity fuzz" time="15.978">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what read told the model)
    python  An error occurred while running the tool.
    js      An error occurred while running the tool. Please try again.
rerun: parity run fuzz/tool-results-read</failure>
    </testcase>
  </testsuite>
</testsuites>
