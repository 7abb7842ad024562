"""`hitherto ingest` on a ChatGPT export and on one ten times its size: `python -m tests.bench.ingest MEGABYTES`."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from random import Random

import psutil

from tests.bench.measure import report, running, words
from tests.support.deployment import HITHERTO, clean_environment


def conversation(random):
    """Ten turns of 60 words. As in real exports, most of the bytes are what tools gave, here 20 KB for each turn."""
    nodes, parent = {}, None
    for role in ["user", "tool", "assistant", "tool"] * 5:
        text = words(random, 60) if role != "tool" else "output é " * 2000
        message = {"author": {"role": role}, "create_time": 1.7e9, "content": {"content_type": "text", "parts": [text]}}
        id = str(uuid.UUID(int=random.getrandbits(128)))
        nodes[id], parent = {"parent": parent, "message": message}, id
    return {"id": parent, "current_node": parent, "mapping": nodes}


def ingest(space, megabytes):
    """Seconds, and the command's most memory in megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "conversations.json")).open("w", encoding="utf-8") as file:
            random, mark = Random(megabytes), "["
            while file.tell() < megabytes * 10**6:
                file.write(mark + json.dumps(conversation(random), ensure_ascii=False))
                mark = ","
            file.write("]")
        started, environment = time.perf_counter(), clean_environment(url=space.url, api_key=space.key)
        command = subprocess.Popen([*HITHERTO, "ingest", path, "--space", space.space], env=environment)
        _, status, usage = os.wait4(command.pid, 0)
        assert status == 0
        return time.perf_counter() - started, usage.ru_maxrss / 1000


def main(megabytes=1000):
    with running() as (deployment, tenant):
        small, large = (ingest(tenant.new_space(), size) for size in (megabytes // 10, megabytes))
        report(f"Time, {megabytes // 10} -> {megabytes} MB", small[0], large[0], 12, "s")
        report("The command's memory", small[1], large[1], unit="MB")
        print(f"The API's memory: {psutil.Process(deployment.api.pid).memory_info().rss / 10**6:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
