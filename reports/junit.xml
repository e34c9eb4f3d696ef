<?xml version="1.0" encoding="utf-8"?>
<testsuites name="parity" tests="39" time="171.493" failures="15" errors="0" skipped="0">
  <testsuite name="M1: Conversation and tool loop" tests="6" time="20.841" failures="0" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="basics/one-call" classname="M1: Conversation and tool loop" time="3.013" />
    <testcase name="basics/parallel-calls" classname="M1: Conversation and tool loop" time="2.917" />
    <testcase name="basics/plain-text" classname="M1: Conversation and tool loop" time="2.942" />
    <testcase name="basics/reasoning" classname="M1: Conversation and tool loop" time="2.921" />
    <testcase name="basics/text-with-call" classname="M1: Conversation and tool loop" time="2.917" />
    <testcase name="basics/two-turns" classname="M1: Conversation and tool loop" time="6.131" />
  </testsuite>
  <testsuite name="M2: Files" tests="6" time="17.577" failures="0" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="files/dollar-patterns" classname="M2: Files" time="2.946" />
    <testcase name="files/edit-keeps-crlf-and-bom" classname="M2: Files" time="2.955" />
    <testcase name="files/edit-keeps-mode" classname="M2: Files" time="2.669" />
    <testcase name="files/two-edits-one-reply" classname="M2: Files" time="3.004" />
    <testcase name="files/unicode" classname="M2: Files" time="2.969" />
    <testcase name="files/write-edit-read" classname="M2: Files" time="3.034" />
  </testsuite>
  <testsuite name="M3: Provider errors and retries" tests="3" time="15.794" failures="0" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="retries/rate-limit" classname="M3: Provider errors and retries" time="5.024" />
    <testcase name="retries/server-error-forever" classname="M3: Provider errors and retries" time="6.462" />
    <testcase name="retries/unauthorized" classname="M3: Provider errors and retries" time="4.308" />
  </testsuite>
  <testsuite name="M4: Streams" tests="6" time="25.092" failures="2" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="streams/awkward-framing" classname="M4: Streams" time="2.972" />
    <testcase name="streams/closed-mid-text" classname="M4: Streams" time="6.313">
      <failure message="differs at requests" type="diverged">  requests  (how many were sent, parting after a cut reply)
    python  3
    js      1
rerun: parity run streams/closed-mid-text</failure>
    </testcase>
    <testcase name="streams/interleaved-calls" classname="M4: Streams" time="3.073" />
    <testcase name="streams/name-in-every-fragment" classname="M4: Streams" time="3.055" />
    <testcase name="streams/reset-mid-call" classname="M4: Streams" time="6.686">
      <failure message="differs at requests" type="diverged">  requests  (how many were sent, parting after a cut reply)
    python  3
    js      1
rerun: parity run streams/reset-mid-call</failure>
    </testcase>
    <testcase name="streams/split-surrogates" classname="M4: Streams" time="2.993" />
  </testsuite>
  <testsuite name="M5: Bad replies and failing tools" tests="11" time="41.893" failures="6" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="arguments/empty-string" classname="M5: Bad replies and failing tools" time="5.963">
      <failure message="differs at files[&quot;deploy.log&quot;], tool_calls[0].result" type="diverged">  files["deploy.log"]  (only the reference created it)
    python  started␊
    js      (nothing)
  tool_calls[0].result  (what deploy told the model)
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run arguments/empty-string</failure>
    </testcase>
    <testcase name="arguments/huge-integer" classname="M5: Bad replies and failing tools" time="7.139">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    python  9007199254740995
    js      An error occurred while running the tool. Please try again.
rerun: parity run arguments/huge-integer</failure>
    </testcase>
    <testcase name="arguments/malformed" classname="M5: Bad replies and failing tools" time="4.736">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what write told the model)
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run arguments/malformed</failure>
    </testcase>
    <testcase name="arguments/string-for-integer" classname="M5: Bad replies and failing tools" time="3.101">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    python  5
    js      An error occurred while running the tool. Please try again.
rerun: parity run arguments/string-for-integer</failure>
    </testcase>
    <testcase name="loop/call-with-finish-stop" classname="M5: Bad replies and failing tools" time="2.752" />
    <testcase name="loop/empty-reply" classname="M5: Bad replies and failing tools" time="2.814">
      <failure message="differs at requests, final_text" type="diverged">  requests  (how many were sent)
    python  1
    js      2
  final_text
    python  (empty)
    js      Hello.
rerun: parity run loop/empty-reply</failure>
    </testcase>
    <testcase name="loop/endless-calls" classname="M5: Bad replies and failing tools" time="3.211" />
    <testcase name="loop/repeated-call-id" classname="M5: Bad replies and failing tools" time="3.221" />
    <testcase name="loop/token-limit" classname="M5: Bad replies and failing tools" time="3.025" />
    <testcase name="loop/tool-raises" classname="M5: Bad replies and failing tools" time="2.985">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what deploy told the model)
    python  An error occurred while running the tool.
    js      An error occurred while running the tool. Please try again.
rerun: parity run loop/tool-raises</failure>
    </testcase>
    <testcase name="loop/unknown-tool" classname="M5: Bad replies and failing tools" time="2.946" />
  </testsuite>
  <testsuite name="M6: Found by parity fuzz" tests="7" time="50.296" failures="7" errors="0" skipped="0">
    <properties>
      <property name="coverage" value="5 of 5 tools were called, and 38 of 43 lines of the reference ran (88%)." />
    </properties>
    <testcase name="fuzz/exit-code-interrupt" classname="M6: Found by parity fuzz" time="8.068">
      <failure message="differs at exit_code" type="diverged">  exit_code
    python  -2
    js      130
rerun: parity run fuzz/exit-code-interrupt</failure>
    </testcase>
    <testcase name="fuzz/requests-empty-reply" classname="M6: Found by parity fuzz" time="7.913">
      <failure message="differs at requests, final_text" type="diverged">  requests  (how many were sent)
    python  1
    js      2
  final_text
    python  (empty)
    js      Done.
rerun: parity run fuzz/requests-empty-reply</failure>
    </testcase>
    <testcase name="fuzz/settle-phase-cut" classname="M6: Found by parity fuzz" time="11.695">
      <failure message="differs at settle_phase, requests" type="diverged">  settle_phase  (exit status 0 against 1)
    python  completed
    js      failed
  requests  (how many were sent, parting after a cut reply)
    python  2
    js      1
rerun: parity run fuzz/settle-phase-cut</failure>
    </testcase>
    <testcase name="fuzz/tool-results-add" classname="M6: Found by parity fuzz" time="8.150">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    python  -5
    js      An error occurred while running the tool. Please try again.
rerun: parity run fuzz/tool-results-add</failure>
    </testcase>
    <testcase name="fuzz/tool-results-empty-arguments-add" classname="M6: Found by parity fuzz" time="3.046">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what add told the model)
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run fuzz/tool-results-empty-arguments-add</failure>
    </testcase>
    <testcase name="fuzz/tool-results-malformed-arguments-deploy" classname="M6: Found by parity fuzz" time="3.025">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what deploy told the model)
    python  An error occurred while running the tool.
    js      An error occurred while parsing tool arguments. Please try again with valid JSON.
rerun: parity run fuzz/tool-results-malformed-arguments-deploy</failure>
    </testcase>
    <testcase name="fuzz/tool-results-read" classname="M6: Found by parity fuzz" time="8.399">
      <failure message="differs at tool_calls[0].result" type="diverged">  tool_calls[0].result  (what read told the model)
    python  An error occurred while running the tool.
    js      An error occurred while running the tool. Please try again.
rerun: parity run fuzz/tool-results-read</failure>
    </testcase>
  </testsuite>
</testsuites>
