"""buildprof open: the server, its guards, artifacts, and the hand-over to a real Perfetto UI."""

import http.client
import http.server
import os
import pty
import queue
import shlex
import signal
import subprocess
import threading
import zipfile
from functools import partial
from urllib.parse import unquote, urlsplit

from harness import BUILDPROF, PERFETTO_UI, Case, main, needs, needs_shared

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


class OpenCase(Case):
    def setUp(self):
        super().setUp()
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
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server, f"http://127.0.0.1:{server.server_port}"

    def start(self, *argv):
        """Starts `open`, and returns the address that it prints."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.server = subprocess.Popen(
            [BUILDPROF, "open", "--wait", "200", *argv], cwd=self.dir, env=self.env, **pipes
        )
        self.addCleanup(self.server.__exit__, None, None, None)
        self.addCleanup(self.server.kill)
        url = self.server.stdout.readline().strip()
        self.assertRegex(url, r"^http://127\.0\.0\.1:\d+/", url or self.server.stderr.read())
        return url

    def take(self, url):
        """Fetches the trace, after which the server must end."""
        status, body, _ = get(url + "trace")
        self.assertEqual(status, 200)
        self.assertEqual(self.server.wait(60), 0)
        return body

    def stand_in(self, name, script):
        self.env["PATH"] = f"{self.dir}/bin:{os.environ['PATH']}"
        return self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)

    def fake_browser(self):
        """Returns a FIFO that tells the browser's arguments."""
        self.stand_in("browser", f'echo "$@" > {self.dir}/told')
        os.mkfifo(self.dir / "told")
        return self.dir / "told"


class Server(OpenCase):
    def test_only_its_own_host_and_origin_are_served(self):
        url = self.start("t.buildprof")
        host, port = urlsplit(url).netloc, urlsplit(url).port
        for headers in (
            {"Host": f"other.example:{port}"},
            {"Host": f"127.0.0.1.other.example:{port}"},
            {"Host": ""},
            {"Origin": "https://other.example"},
            {"Origin": "null"},
            {"Origin": self.web},
            {"Origin": f"http://{host}.other.example"},
        ):
            for address in (url, url + "trace"):
                self.assertEqual(get(address, **headers)[0], 403, headers)
        for path in ("/", "/trace", "/t.buildprof", urlsplit(url).path + "../t.buildprof"):
            self.assertEqual(get(f"http://{host}{path}")[0], 404, path)
        for method in ("POST", "OPTIONS", "HEAD"):
            self.assertGreaterEqual(get(url + "trace", method)[0], 400)
        status, _, headers = get(url, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")
        self.assertEqual(status, 200)
        self.assertNotIn("Access-Control-Allow-Origin", headers)
        self.assertEqual(self.take(url), self.trace)

    def test_a_file_name_stays_text(self):
        self.write('<script>"x', self.trace)
        page = get(self.start('<script>"x'))[1].decode()
        self.assertIn("<title>&lt;script&gt;&quot;x</title>", page)
        self.assertEqual(page.count("<script>"), 1)

    def test_a_cut_recording_is_drawn_again(self):
        self.write("cut", self.trace[:-40])
        self.buildprof("export", "cut", "--format", "perfetto", "-o", "drawn")
        self.assertEqual(self.take(self.start("cut")), (self.dir / "drawn").read_bytes())

    def test_gives_up_and_tells_the_port_forward(self):
        self.env["SSH_CONNECTION"] = "192.0.2.1 50000 192.0.2.2 2222"
        result = self.buildprof("open", "t.buildprof", "--wait", "1", status=2)
        port = urlsplit(result.stdout).port
        self.assertRegex(result.stderr, rf"ssh -N -L {port}:127.0.0.1:{port} -p 2222 \S+@192.0.2.2")
        self.assertIn("within 1 s", result.stderr)

    def test_bad_usage_and_input(self):
        self.write("notes", "some text\n")
        for argv, complaint in {
            (): "name one recording",
            ("absent",): "No such file",
            ("notes",): "notes: ",
            ("t.buildprof", "--url", "javascript:1"): "http or https",
            ("t.buildprof", "--wait", "-1"): "--wait",
            ("t.buildprof", "--port", "65536"): "--port",
            ("t.buildprof", "--port", str(urlsplit(self.web).port)): "another --port",
        }.items():
            self.assertIn(complaint, self.buildprof("open", *argv, status=2).stderr)

    def test_the_first_installed_browser_is_started(self):
        told = self.fake_browser()
        self.env["BROWSER"] = "not-installed:browser --at=%s -x"
        url = self.start("t.buildprof")
        self.assertEqual(self.command("cat", told).stdout, f"--at={url} -x\n")


class AfterRecording(OpenCase):
    def record_on_terminal(self, *flags):
        """Returns what was printed, which ends only once nothing holds the terminal."""
        master, slave = pty.openpty()
        argv = [BUILDPROF, "--wait", "60", *flags, "--", "true"]
        subprocess.run(
            argv, cwd=self.dir, env=self.env, stdin=slave, stdout=slave, stderr=slave, check=True
        )
        os.close(slave)
        with open(master, "rb") as terminal:
            return self.command("cat", stdin=terminal, status=None).stdout

    def test_serves_from_the_background(self):
        told = self.fake_browser()
        self.env["BROWSER"] = "browser"
        self.assertIn("in your browser", self.record_on_terminal())
        url = self.command("cat", told).stdout.strip()
        self.assertEqual(get(url + "trace")[1], (self.dir / "output.buildprof").read_bytes())

    def test_otherwise_prints_the_command(self):
        hint = "to see the timeline: buildprof open "
        self.assertIn(hint, self.record_on_terminal())
        self.env["BROWSER"] = "true"
        self.assertIn(hint, self.record_on_terminal("--no-open"))
        self.assertEqual(self.buildprof("--", "true").stderr.count(hint), 1)
        self.env["CI"] = "true"
        self.assertIn(hint, self.record_on_terminal())

    def test_the_command_can_be_pasted(self):
        for name in ("a b$(x)'.buildprof", "new\nline'\\\udcff", "-dash"):
            stderr = self.record("true", output=f"./{name}").stderr
            word = stderr.split("buildprof open ")[1].split("\n")[0]
            self.command("bash", "-c", f"test -f {word}")


@needs("curl", "unzip")
class Artifacts(OpenCase):
    def zip(self, members):
        with zipfile.ZipFile(self.dir / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    def test_url(self):
        self.assertEqual(self.take(self.start(f"{self.web}/moved?/t.buildprof")), self.trace)
        self.assertIn("404", self.buildprof("open", f"{self.web}/absent", status=2).stderr)

    def test_zip(self):
        self.zip({"log.txt": "x", "-out/[a]*.buildprof": self.trace})
        self.assertEqual(self.take(self.start(f"{self.web}/a.zip")), self.trace)

    def test_zip_with_several_recordings(self):
        self.zip({"a.buildprof": "x", "b.buildprof": self.trace})
        self.assertIn("a.buildprof, b.buildprof", self.buildprof("open", "a.zip", status=2).stderr)
        self.assertEqual(self.take(self.start("a.zip", "--member", "b.buildprof")), self.trace)
        self.write("cut.zip", (self.dir / "a.zip").read_bytes()[:100])
        self.assertIn("damaged", self.buildprof("open", "cut.zip", status=2).stderr)

    def test_github_artifact(self):
        self.zip({"t.buildprof": self.trace})
        self.stand_in("curl", "exit 1")
        self.stand_in("gh", 'test "$*" = "api repos/o/r.c/actions/artifacts/34/zip" && cat a.zip')
        link = "https://github.com/o/r.c/actions/runs/12/artifacts/34"
        for url in (link, "https://api.github.com/repos/o/r.c/actions/artifacts/34/zip"):
            self.assertEqual(self.take(self.start(url)), self.trace)
        self.assertIn("gh auth status", self.buildprof("open", link + "5", status=2).stderr)


@needs_shared
class Browser(OpenCase):
    def test_the_real_ui_draws_the_trace(self):
        self.perfetto("setup")
        ui, ui_url = self.serve(PERFETTO_UI.resolve().parent)
        url = self.start("t.buildprof", "--url", ui_url)
        flags = shlex.split(
            "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
            " --disable-background-networking --disable-component-update --remote-debugging-port=0"
            " '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --window-size=1400,800"
        ) + ["--no-sandbox"] * (os.geteuid() == 0)
        with subprocess.Popen(
            ["chromium", *flags, f"--user-data-dir={self.scratch}/browser", url],
            env=dict(self.env, TMPDIR=str(self.scratch)),
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as browser:
            try:
                self.assertIn("cat /dev/null", ui.reports.get(timeout=180))
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
        self.assertEqual(self.server.wait(60), 0)


if __name__ == "__main__":
    main()
