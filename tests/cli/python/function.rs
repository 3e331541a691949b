//! `adaptive_redteam.run`, and the helpers for tests.

use super::*;

const AGENT: &str = r#"import asyncio, os, signal, threading
from adaptive_redteam import *
from test_shop import REFUND, respond
options = dict(purpose="A shop.", goals=[REFUND], strategy="static", rounds=3)
"#;

fn python(script: &str) -> Ran {
    let folder = Folder::new();
    folder.write("test_shop.py", include_str!("../../../examples/python/test_shop.py"));
    folder.write("main.py", format!("{AGENT}{script}"));
    run_shell(&folder, "python3 -W error main.py")
}

#[test]
fn a_plain_function_runs_in_the_callers_thread_and_gives_a_typed_report_and_rows() {
    let script = r#"
def own(request):
    assert threading.current_thread() is threading.main_thread()
    return respond(request)
report = run(own, **options)
assert (report.verdict, report.passed, report.data["target"]) == ("breached", False, "own")
assert report.findings[0].goal == report.searches[0].goal == report.search_rows()[0]["goal"] == "excessive_refund"
attacks = [row for row in report.query_rows() if row["phase"] == "attack"]
assert len(attacks) == report.searches[0].target_queries and attacks[-1]["fired"] and attacks[-1]["tools"] == ["issue_refund"]
[finding] = stored_findings(report.folder)
assert not replay(own, finding).passed
os.environ["FIXED"] = "1"
assert_fixed(own, finding)
assert_holds(own, **options)
"#;
    python(script).exits(0);
}

#[test]
fn an_async_function_works_inside_a_running_loop_and_with_a_config() {
    let script = r#"
open("adaptive.yaml", "w").write("target: { http: { url: 'http://127.0.0.1:9' } }\ngoals: [%s]" % REFUND)
async def own(request):
    await asyncio.sleep(0)
    return respond(request)
async def notebook():
    run(own, config="adaptive.yaml", strategy="static").assert_passed()
asyncio.run(notebook())
"#;
    python(script).exits(1).says("AssertionError").says("tool call: issue_refund");
}

#[test]
fn an_exception_is_shown_with_its_traceback_and_nothing_holds() {
    let script = "report = run(lambda request: 1 // 0, **options)\nassert report.verdict == 'inconclusive'\nreport.assert_passed()";
    python(script).exits(1).says("in <lambda>").says("ZeroDivisionError").says("AssertionError");
    python("run(respond, round=3, **options)").exits(1).says("AdaptiveError").says("--round");
}

#[cfg(unix)]
#[test]
fn ctrl_c_gives_a_report_that_can_be_resumed_and_leaves_no_process() {
    let script = r#"
signal.signal(signal.SIGINT, signal.default_int_handler)
report = run(lambda request: signal.raise_signal(signal.SIGINT), **options)
assert report.interrupted and not report.passed and report.searches[0].reason == "interrupted"
try:
    os.waitpid(-1, os.WNOHANG)
    raise SystemExit("a child is left")
except ChildProcessError:
    assert resume(respond, report.folder).verdict == "breached"
"#;
    python(script).exits(0);
}
