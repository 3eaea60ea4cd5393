"""Downloads, against a server on loopback."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fewshot.data import published
from fewshot.data.datasets.mini_imagenet import _RAVI_CSVS, MiniImageNet
from fewshot.data.download import Download, download_all
from fewshot.errors import UsageError
from tests.data.datasets import layouts
from tests.support import SMALL_EVAL, SMALL_TRAINING

PAGE = b"<html>Quota exceeded</html>"


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            content = server.files.get(self.path.rpartition("/")[2])
            if server.busy:
                server.busy -= 1
                return self.send_error(429)
            if content is None:
                return self.send_error(404)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * server.resumes
            server.starts.append(start)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(content) - start))
            self.end_headers()
            self.wfile.write(content[start:][: server.most_at_once])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.starts = {}, [], []
        server.busy, server.resumes, server.most_at_once = 0, True, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def offered(server, **files):
    server.files |= files
    return [Download(server.url, name, hashlib.md5(content).hexdigest()) for name, content in files.items()]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "lock"}


def serve(server, write, tmp_path):
    (tmp_path / "served").mkdir()
    write(tmp_path / "served", layouts.generated(MiniImageNet))
    server.files |= files_in(tmp_path / "served")
    return "dataset=mini_imagenet", f"dataset.mirror='{server.url}/copy/'", "dataset.allow_incomplete=true"


def test_many_jobs_at_once_fetch_each_file_once(server, tmp_path):
    files = offered(server, a=b"one", b=b"two")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: download_all(files, tmp_path, None), range(4)))
    assert files_in(tmp_path) == {"a": b"one", "b": b"two"}
    assert server.asked == ["/a", "/b"]


@pytest.mark.parametrize(("content", "cause"), [(PAGE, "md5"), (None, "404"), (b"o", "cut short")])
def test_a_wrong_answer_leaves_no_file(server, tmp_path, content, cause):
    files = offered(server, a=b"one")
    server.files["a"] = content
    with pytest.raises(UsageError, match=cause):
        download_all(files, tmp_path, None)
    assert files_in(tmp_path) == {}


def test_a_busy_server_is_asked_again(server, tmp_path):
    server.busy = 1
    download_all(offered(server, a=b"one"), tmp_path, None)
    assert (files_in(tmp_path), server.asked) == ({"a": b"one"}, ["/a", "/a"])


LARGE = bytes(range(251)) * 700


def test_a_transfer_that_breaks_off_is_resumed(server, tmp_path):
    server.most_at_once = 2**16
    download_all(offered(server, a=LARGE), tmp_path, None)
    assert (files_in(tmp_path), server.starts) == ({"a": LARGE}, [0, 2**16, 2**17])


@pytest.mark.parametrize("resumes", [True, False])
def test_a_transfer_that_gets_no_further_ends_and_the_next_command_goes_on(server, tmp_path, resumes):
    files, server.most_at_once, server.resumes = offered(server, a=LARGE), 2**16, False
    with pytest.raises(UsageError, match="cut short"):
        download_all(files, tmp_path, None)
    server.most_at_once, server.resumes = None, resumes
    download_all(files, tmp_path, None)
    assert (files_in(tmp_path), server.starts[-1]) == ({"a": LARGE}, 2**16 * resumes)


def test_a_mirror_may_be_a_folder(server, tmp_path):
    layouts.write(tmp_path / "mirror" / "a", b"one")
    download_all(offered(server, a=b"one"), tmp_path / "data", (tmp_path / "mirror").as_uri())
    assert (files_in(tmp_path / "data"), server.asked) == ({"a": b"one"}, [])


def test_files_appear_together_and_a_second_try_fetches_only_the_rest(server, tmp_path):
    files = offered(server, a=b"one", b=b"two")
    server.files["b"] = None
    with pytest.raises(UsageError):
        download_all(files, tmp_path, None)
    assert not (tmp_path / "a").exists()
    server.files["b"] = b"two"
    download_all(files, tmp_path, None)
    assert server.asked == ["/a", "/b", "/b"]
    assert (tmp_path / "a").read_bytes() == b"one"


def test_missing_data_comes_from_the_mirror_once(server, cli, tmp_path):
    command = ("prepare", *serve(server, layouts.learn2learn_pickles, tmp_path), "data_dir=data")
    assert "cache_pickles" in cli(*command).out
    assert cli(*command).status == 0
    assert server.asked == [f"/copy/mini-imagenet-cache-{split}.pkl" for split in ("train", "validation", "test")]
    assert len(files_in(tmp_path / "data" / "mini_imagenet")) == 3


def test_after_prepare_a_job_fetches_nothing_and_writes_to_neither_folder(server, cli, tmp_path):
    data = (*serve(server, layouts.learn2learn_pickles, tmp_path), "dataset.image_size=16")
    data += ("data_dir=shared/data", "cache_dir=shared/cache")

    def traces():
        return list(server.asked), {path: path.stat().st_ctime_ns for path in (tmp_path / "shared").rglob("*")}

    assert cli("prepare", *data).status == 0
    before = traces()
    episodes = ("episode.way=3", "episode.train_way=3", "episode.train_query=1", "eval.ways=[3]")
    assert cli("train", *data, *episodes, *SMALL_EVAL, *SMALL_TRAINING).status == 0
    assert traces() == before


def test_with_a_read_only_data_folder_the_download_goes_to_the_cache(server, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(published.os, "access", lambda *_: False)  # permissions do not bind root
    command = ("prepare", *serve(server, layouts.learn2learn_pickles, tmp_path), "data_dir=data", "cache_dir=cache")
    assert cli(*command).status == cli(*command, "dataset.download=false").status == 0
    assert not (tmp_path / "data").exists()
    assert len(files_in(tmp_path / "cache" / "downloads")) == 3


@pytest.mark.parametrize("name", ["omniglot", "cifar_fs", "mini_imagenet"])
def test_an_error_page_is_never_kept_as_data(server, refused, tmp_path, name):
    server.files = type("Always", (dict,), {"get": lambda *_: PAGE})()
    message = refused(
        "prepare", f"dataset={name}", f"dataset.mirror='{server.url}'", "data_dir=data", "cache_dir=cache"
    )
    assert "an error page" in message
    assert f"into {tmp_path / 'data' / name}" in message
    assert files_in(tmp_path) == {}


def test_downloading_can_be_switched_off(server, refused, tmp_path):
    message = refused(
        "train", "dataset=omniglot", "dataset.download=false", f"dataset.mirror='{server.url}'", "data_dir=d"
    )
    assert "images_background.zip" in message
    assert str(tmp_path / "d" / "omniglot") in message
    assert server.asked == []


def test_an_ilsvrc_tree_gets_ravis_lists_from_the_mirror(server, cli, tmp_path, monkeypatch):
    layouts.ilsvrc(tmp_path / "tree", layouts.generated(MiniImageNet))
    for file in _RAVI_CSVS:
        server.files[file.name] = (tmp_path / "tree" / file.name).read_bytes()
        (tmp_path / "tree" / file.name).unlink()
    lists = [replace(file, md5=hashlib.md5(server.files[file.name]).hexdigest()) for file in _RAVI_CSVS]
    monkeypatch.setattr("fewshot.data.datasets.mini_imagenet._RAVI_CSVS", lists)
    where = ("dataset.root=tree", "dataset.layout=ilsvrc", f"dataset.mirror='{server.url}'")
    assert "ilsvrc" in cli("prepare", "dataset=mini_imagenet", *where, "dataset.allow_incomplete=true").out
    assert len(server.asked) == 3


def test_nothing_is_fetched_for_a_layout_that_the_download_does_not_have(server, refused):
    assert "layout=hdf5" in refused(
        "prepare", "dataset=mini_imagenet", "dataset.layout=hdf5", f"dataset.mirror='{server.url}'"
    )
    assert server.asked == []
