"""buildprof open: the server, its guards, artifacts, and the hand-over to a real Perfetto UI."""

import http.client
import http.server
import os
import pty
import queue
import re
import shlex
import signal
import subprocess
import threading
import zipfile
from functools import partial
from urllib.parse import unquote, urlsplit

import pytest
from support.harness import BUILDPROF, PERFETTO_UI, Workspace, needs

# Runs inside the UI's frame, and reports the names of the tracks once they are drawn.
REPORTER = b"""<script>setInterval(() => {
  const text = document.querySelector('.pan-and-zoom-content')?.innerText ?? '';
  if (text.includes('Active jobs')) fetch('/report?' + encodeURIComponent(text));
}, 500)</script>"""


class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def end_headers(self):
        # Keeps the UI from probing for a local engine, or anything else.
        self.send_header("Content-Security-Policy", "connect-src 'self' blob: data:")
        super().end_headers()

    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path == "/report":
            self.server.reports.put(unquote(query))
            self.send_error(404)
        elif path == "/moved":
            self.send_response(302)
            self.send_header("Location", query)
            self.end_headers()
        elif path == "/":
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write((PERFETTO_UI.resolve().parent / "index.html").read_bytes() + REPORTER)
        else:
            super().do_GET()


def get(url, method="GET", **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    try:
        connection.request(method, parts.path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    finally:
        connection.close()


class Opener(Workspace):
    def __init__(self):
        super().__init__()
        for name in ("CI", "WAYLAND_DISPLAY", "SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY"):
            self.env.pop(name, None)
        self.web = self.serve(self.dir)[1]
        self.env.update(BUILDPROF_UI_URL=self.web, no_proxy="127.0.0.1")
        self.record("sh", "-c", "cat /dev/null; true")
        self.trace = (self.dir / "t.buildprof").read_bytes()

    def serve(self, folder):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder))
        server.reports = queue.Queue()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self.callback(server.server_close)
        self.callback(server.shutdown)
        return server, f"http://127.0.0.1:{server.server_port}"

    def start(self, *argv):
        """Starts `open`, and returns the address that it prints."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.server = subprocess.Popen(
            [BUILDPROF, "open", "--wait", "200", *argv], cwd=self.dir, env=self.env, **pipes
        )
        self.callback(self.server.__exit__, None, None, None)
        self.callback(self.server.kill)
        url = self.server.stdout.readline().strip()
        assert re.search(r"^http://127\.0\.0\.1:\d+/", url), url or self.server.stderr.read()
        return url

    def take(self, url):
        """Fetches the trace, after which the server must end."""
        status, body, _ = get(url + "trace")
        assert status == 200
        assert self.server.wait(60) == 0
        return body

    def stand_in(self, name, script):
        self.env["PATH"] = f"{self.dir}/bin:{os.environ['PATH']}"
        return self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)

    def fake_browser(self):
        """Returns a FIFO that tells the browser's arguments."""
        self.stand_in("browser", f'echo "$@" > {self.dir}/told')
        os.mkfifo(self.dir / "told")
        return self.dir / "told"


@pytest.fixture
def opener():
    with Opener() as workspace:
        yield workspace


def test_only_its_own_host_and_origin_are_served(opener):
    url = opener.start("t.buildprof")
    host, port = urlsplit(url).netloc, urlsplit(url).port
    for headers in (
        {"Host": f"other.example:{port}"},
        {"Host": f"127.0.0.1.other.example:{port}"},
        {"Host": ""},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": opener.web},
        {"Origin": f"http://{host}.other.example"},
    ):
        for address in (url, url + "trace"):
            assert get(address, **headers)[0] == 403, headers
    for path in ("/", "/trace", "/t.buildprof", urlsplit(url).path + "../t.buildprof"):
        assert get(f"http://{host}{path}")[0] == 404, path
    for method in ("POST", "OPTIONS", "HEAD"):
        assert get(url + "trace", method)[0] >= 400
    status, _, headers = get(url, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")
    assert status == 200
    assert "Access-Control-Allow-Origin" not in headers
    assert opener.take(url) == opener.trace


def test_a_file_name_stays_text(opener):
    opener.write('<script>"x', opener.trace)
    page = get(opener.start('<script>"x'))[1].decode()
    assert "<title>&lt;script&gt;&quot;x</title>" in page
    assert page.count("<script>") == 1


def test_a_cut_recording_is_drawn_again(opener):
    opener.write("cut", opener.trace[:-40])
    opener.buildprof("export", "cut", "--format", "perfetto", "-o", "drawn")
    assert opener.take(opener.start("cut")) == (opener.dir / "drawn").read_bytes()


@pytest.mark.slow
def test_gives_up_and_tells_the_port_forward(opener):
    opener.env["SSH_CONNECTION"] = "192.0.2.1 50000 192.0.2.2 2222"
    result = opener.buildprof("open", "t.buildprof", "--wait", "1", status=2)
    port = urlsplit(result.stdout).port
    assert re.search(rf"ssh -N -L {port}:127.0.0.1:{port} -p 2222 \S+@192.0.2.2", result.stderr)
    assert "within 1 s" in result.stderr


def test_bad_usage_and_input(opener):
    opener.write("notes", "some text\n")
    for argv, complaint in {
        (): "name one recording",
        ("absent",): "No such file",
        ("notes",): "notes: ",
        ("t.buildprof", "--url", "javascript:1"): "http or https",
        ("t.buildprof", "--wait", "-1"): "--wait",
        ("t.buildprof", "--port", "65536"): "--port",
        ("t.buildprof", "--port", str(urlsplit(opener.web).port)): "another --port",
    }.items():
        assert complaint in opener.buildprof("open", *argv, status=2).stderr


def test_the_first_installed_browser_is_started(opener):
    told = opener.fake_browser()
    opener.env["BROWSER"] = "not-installed:browser --at=%s -x"
    url = opener.start("t.buildprof")
    assert opener.command("cat", told).stdout == f"--at={url} -x\n"


def record_on_terminal(opener, *flags):
    """Returns what was printed, which ends only once nothing holds the terminal."""
    master, slave = pty.openpty()
    argv = [BUILDPROF, "--wait", "60", *flags, "--", "true"]
    subprocess.run(
        argv, cwd=opener.dir, env=opener.env, stdin=slave, stdout=slave, stderr=slave, check=True
    )
    os.close(slave)
    with open(master, "rb") as terminal:
        return opener.command("cat", stdin=terminal, status=None).stdout


def test_serves_from_the_background(opener):
    told = opener.fake_browser()
    opener.env["BROWSER"] = "browser"
    assert "in your browser" in record_on_terminal(opener)
    url = opener.command("cat", told).stdout.strip()
    assert get(url + "trace")[1] == (opener.dir / "output.buildprof").read_bytes()


def test_otherwise_prints_the_command(opener):
    hint = "to see the timeline: buildprof open "
    assert hint in record_on_terminal(opener)
    opener.env["BROWSER"] = "true"
    assert hint in record_on_terminal(opener, "--no-open")
    assert opener.buildprof("--", "true").stderr.count(hint) == 1
    opener.env["CI"] = "true"
    assert hint in record_on_terminal(opener)


def test_the_command_can_be_pasted(opener):
    for name in ("a b$(x)'.buildprof", "new\nline'\\\udcff", "-dash"):
        stderr = opener.record("true", output=f"./{name}").stderr
        word = stderr.split("buildprof open ")[1].split("\n")[0]
        opener.command("bash", "-c", f"test -f {word}")


def write_zip(opener, members):
    with zipfile.ZipFile(opener.dir / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@needs("curl", "unzip")
def test_url(opener):
    assert opener.take(opener.start(f"{opener.web}/moved?/t.buildprof")) == opener.trace
    assert "404" in opener.buildprof("open", f"{opener.web}/absent", status=2).stderr


@needs("curl", "unzip")
def test_zip(opener):
    write_zip(opener, {"log.txt": "x", "-out/[a]*.buildprof": opener.trace})
    assert opener.take(opener.start(f"{opener.web}/a.zip")) == opener.trace


@needs("curl", "unzip")
def test_zip_with_several_recordings(opener):
    write_zip(opener, {"a.buildprof": "x", "b.buildprof": opener.trace})
    assert "a.buildprof, b.buildprof" in opener.buildprof("open", "a.zip", status=2).stderr
    assert opener.take(opener.start("a.zip", "--member", "b.buildprof")) == opener.trace
    opener.write("cut.zip", (opener.dir / "a.zip").read_bytes()[:100])
    assert "damaged" in opener.buildprof("open", "cut.zip", status=2).stderr


@needs("curl", "unzip")
def test_github_artifact(opener):
    write_zip(opener, {"t.buildprof": opener.trace})
    opener.stand_in("curl", "exit 1")
    opener.stand_in("gh", 'test "$*" = "api repos/o/r.c/actions/artifacts/34/zip" && cat a.zip')
    link = "https://github.com/o/r.c/actions/runs/12/artifacts/34"
    for url in (link, "https://api.github.com/repos/o/r.c/actions/artifacts/34/zip"):
        assert opener.take(opener.start(url)) == opener.trace
    assert "gh auth status" in opener.buildprof("open", link + "5", status=2).stderr


@pytest.mark.shared
def test_the_real_ui_draws_the_trace(opener):
    opener.perfetto("setup")
    ui, ui_url = opener.serve(PERFETTO_UI.resolve().parent)
    url = opener.start("t.buildprof", "--url", ui_url)
    flags = shlex.split(
        "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
        " --disable-background-networking --disable-component-update --remote-debugging-port=0"
        " '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --window-size=1400,800"
    ) + ["--no-sandbox"] * (os.geteuid() == 0)
    with subprocess.Popen(
        ["chromium", *flags, f"--user-data-dir={opener.scratch}/browser", url],
        env=dict(opener.env, TMPDIR=str(opener.scratch)),
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as browser:
        try:
            assert "cat /dev/null" in ui.reports.get(timeout=180)
        finally:
            os.killpg(browser.pid, signal.SIGKILL)
    assert opener.server.wait(60) == 0
