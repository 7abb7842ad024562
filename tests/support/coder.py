"""Someone with a fresh home folder, who uses a coding agent in a repository."""

import json
import subprocess

import psutil

from tests.support.deployment import HITHERTO, clean_environment, eventually

_OF_THE_MACHINE = ("XDG_CONFIG", "XDG_STATE", "CLAUDE", "CODEX", "ANTHROPIC", "OPENAI", "GIT_")


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *map(str, arguments)], check=True, capture_output=True)


def repository(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init"), git(folder, "commit", "--allow-empty", "-m", "Begin")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


class Coder:
    def __init__(self, folder, **settings):
        self.home, self.project = folder / "home", repository(folder / "ledger")
        self.home.mkdir()
        environment = clean_environment(**{"hook_wait_ms": 6000} | settings)
        self.environment = {name: value for name, value in environment.items() if not name.startswith(_OF_THE_MACHINE)}
        self.environment["HOME"] = str(self.home)

    def run(self, *command, input="", check=True, **environment):
        options = {"env": self.environment | environment, "cwd": self.project, "capture_output": True, "timeout": 90}
        done = subprocess.run(list(map(str, command)), input=input, text=True, **options)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def hitherto(self, *arguments, **options):
        return self.run(*HITHERTO, *arguments, **options)

    def precedents(self):
        listed = json.loads(self.hitherto("precedents", "--all", "--json"))["items"]
        return [(item["input"], item["outcome"], item["followed"]) for item in listed]

    def wait_for_couriers(self):
        def is_ours(process):
            try:
                return "courier" in " ".join(process.cmdline()) and process.environ().get("HOME") == str(self.home)
            except psutil.Error:
                return False

        eventually(lambda: not any(map(is_ours, psutil.process_iter())))
