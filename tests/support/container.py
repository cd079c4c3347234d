"""A throwaway copy of a Debian root, booted under systemd-nspawn on the host's network."""

import contextlib
import os
import shutil
import ssl
import subprocess
from pathlib import Path

from tests.support.debian import CACHE
from tests.support.network import wait_until

CHECKOUT = Path(__file__).parents[2]
_HIERARCHIES = [Path("/sys/fs/cgroup", name) for name in ("unified", "systemd")]
_FORWARDED = ("PIP_INDEX_URL", "http_proxy", "https_proxy", "no_proxy")


class Container:
    """The checkout is at /src, read-only."""

    def __init__(self, clean_root, folder):
        self.root = folder / "root"
        self._clean_root, self._log = clean_root, folder / "nspawn.log"
        self._name = f"waysight-test-{os.getpid()}"
        hierarchies = [path for path in _HIERARCHIES if path.is_dir()] or [Path("/sys/fs/cgroup")]
        self._cgroups = [path / self._name for path in hierarchies]

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, self.root)
            subprocess.run(["cp", "-a", self._clean_root, self.root], check=True)
            # Packages must not start their daemons, whose ports would be the host's.
            self.write("/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n").chmod(0o755)
            shutil.copy(ssl.get_default_verify_paths().cafile, self.root / "etc/host-ca.crt")
            for name in ("etc/hosts", "etc/pip.conf"):
                if Path("/", name).exists():
                    shutil.copy(Path("/", name), self.root / name)
            for cgroup in self._cgroups:
                cgroup.mkdir()
                cleanup.callback(_remove_cgroup, cgroup)
            self._boot(cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _boot(self, cleanup):
        (pip_cache := CACHE / "pip").mkdir(exist_ok=True)
        joining = "".join(f"echo $$ > {cgroup}/cgroup.procs; " for cgroup in self._cgroups)
        options = "--boot --register=no --keep-unit --link-journal=no --console=read-only --timezone=off"
        command = ["unshare", "--mount", "sh", "-ec", f'{joining}mount -t tmpfs none /run; exec "$@"', "sh"]
        command += ["systemd-nspawn", "-D", self.root, "-M", self._name, *options.split()]
        command += [
            "--resolv-conf=copy-host",
            f"--bind-ro={CHECKOUT}:/src",
            f"--bind={pip_cache}:/root/.cache/pip",
        ]
        with self._log.open("w") as log:
            nspawn = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        cleanup.callback(nspawn.wait, 60)
        cleanup.callback(nspawn.terminate)

        def init():
            assert nspawn.poll() is None, self._log.read_text()
            found = subprocess.run(["pgrep", "-x", "-P", str(nspawn.pid), "systemd"], capture_output=True)
            return found.stdout.decode().strip()

        self._init = wait_until(init)
        wait_until(lambda: self.run("systemctl is-system-running", check=False) in ("running", "degraded"))

    def write(self, path, text):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def run(self, script, check=True):
        environment = {name: os.environ[name] for name in _FORWARDED if name in os.environ}
        environment |= {
            "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": "/root",
            "LANG": "C.UTF-8",
            "PIP_CERT": "/etc/host-ca.crt",
        }
        command = ["nsenter", "-t", self._init, "--mount", "--pid", "--uts", "--ipc", "sh", "-ec", script]
        outcome = subprocess.run(
            command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert not check or outcome.returncode == 0, f"{script}\n{outcome.stdout[-6000:]}"
        return outcome.stdout.strip()


def _remove_cgroup(cgroup):
    for folder, _, _ in os.walk(cgroup, topdown=False):
        Path(folder).rmdir()
