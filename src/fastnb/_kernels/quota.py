"""What Linux knows of this process and OpenMP does not: its CPU quota and origin."""

import math

_PF_FORKNOEXEC = 0x40  # one of the flags in /proc/self/stat


def cpu_quota(root: str = "") -> int | None:
    """Return the CPUs that this process's control groups allow, if they set a limit."""
    groups = {""}
    for line in _read(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            while group := group.rstrip("/"):  # a parent's limit binds its children
                groups.add(group)
                group = group.rpartition("/")[0]
    limits = []
    for group in groups:
        v1, v2 = f"{root}/sys/fs/cgroup/cpu{group}", f"{root}/sys/fs/cgroup{group}"
        words = (
            _read(f"{v2}/cpu.max")
            or _read(f"{v1}/cpu.cfs_quota_us") + " " + _read(f"{v1}/cpu.cfs_period_us")
        ).split()
        if len(words) == 2 and words[0].isdigit():
            limits.append(math.ceil(int(words[0]) / int(words[1])))
    return min(limits, default=None)


def is_forked() -> bool:
    """Return whether this process is a fork of another, with no ``exec`` since."""
    after_name = _read("/proc/self/stat").rpartition(")")[2].split()
    return len(after_name) > 6 and bool(int(after_name[6]) & _PF_FORKNOEXEC)


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""
