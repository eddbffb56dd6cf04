import contextlib
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback web server of `.folder`. `.faults` maps a file's name to what goes wrong with its next requests."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(name := self.path.rpartition("/")[2])
            fault = served.faults[name].pop() if served.faults.get(name) else None
            if fault is None:
                return super().do_GET()
            if fault in ("missing", "busy"):
                return self.send_error(404 if fault == "missing" else 503)
            content = Path(self.translate_path(self.path)).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                if fault in ("cut", "corrupt"):
                    return self.wfile.write(content[:10] if fault == "cut" else content[::-1])
                for byte in content[:30]:
                    time.sleep({"silent": 1, "trickling": 0.05}[fault])
                    self.wfile.write(bytes([byte]))

        def log_message(self, *_):
            pass

    monkeypatch.setattr("sngrid.downloads.PAUSE", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    served = SimpleNamespace(folder=tmp_path / "served", faults={}, requests=[])
    served.folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served.folder)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        served.url = f"http://127.0.0.1:{http.server_port}"
        yield served
        http.shutdown()
