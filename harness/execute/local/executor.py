"""The local executor: steps side by side, within this machine's cores and GPUs."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event

from harness.execute.base import Attempt, Exit, Obstacle
from harness.execute.command import command_for
from harness.execute.local.family import end_family
from harness.execute.local.pool import Lease, Pool
from harness.execute.local.process import Watchdog, run_process
from harness.execute.local.warm import WarmStarts
from harness.execute.requirements import Requirements
from harness.isolation.wrapper import unwrapped
from harness.plan.model import Request, Step
from harness.record.environment import visible_gpus
from harness.record.hashing import short_hash
from harness.record.open_run import OpenRun
from tipc_common.errors import InputError
from tipc_common.machine import cores


class LocalExecutor:
    @staticmethod
    def check_request(request: Request) -> None:
        if request.partition or request.account:
            raise InputError("--partition and --account need --executor slurm")

    def __init__(self, opened: OpenRun, jobs: int | None, parents_home: Path | None = None) -> None:
        self.parents_home = parents_home
        self.jobs = jobs or cores()
        self.redactor = opened.redactor
        self.pool = Pool(cores(), [gpu.label for gpu in visible_gpus()])
        self.requirements = Requirements(opened.request.python)
        folders = {step.cwd / step.driver.folder for step in opened.steps if step.driver}
        # Steps carry these variables, by which a later run finds any that still write there.
        self.marks = [f"TIPC_USES_{short_hash(str(f))}" for f in (opened.run.folder, *folders)]
        self._cancel = Event()
        self._running: dict[Future[Exit], tuple[Attempt, Lease]] = {}

    def __enter__(self) -> None:
        end_family((), self.marks)
        self._workers = ThreadPoolExecutor(self.jobs)
        self._watchdog = Watchdog()
        self._warm = WarmStarts(self.parents_home)

    def __exit__(self, *error: object) -> None:
        self.cancel()
        self._workers.shutdown()
        self._warm.end()
        self._watchdog.dismiss()

    def obstacle(self, step: Step) -> Obstacle | None:
        if step.nodes > 1:
            return Obstacle("nodes", f"needs {step.nodes} nodes; add --executor slurm")
        if reason := self.pool.lacks(step):
            return Obstacle("gpu", reason)
        return self.requirements.obstacle(step)

    @property
    def full(self) -> bool:
        return len(self._running) >= self.jobs or not self.pool.free_cores

    def has_room(self, step: Step) -> bool:
        return self.pool.offer(step) is not None

    def adopt(self, step: Step) -> bool:
        return False  # no step outlives its harness

    def submit(self, attempt: Attempt) -> None:
        lease = self.pool.offer(attempt.step)
        assert lease
        self.pool.take(lease)
        self._running[self._workers.submit(self._run, attempt, lease)] = attempt, lease

    def _run(self, attempt: Attempt, lease: Lease) -> Exit:
        argv, env = command_for(attempt, lease.threads, lease.gpus)
        env |= dict.fromkeys(self.marks, "1")
        ending = run_process(
            attempt, argv, env, self._cancel, self._watchdog, self.redactor, self._warm.start
        )
        ending.argv = unwrapped(argv)[1]
        ending.threads = lease.threads
        return ending

    def wait(self) -> list[tuple[Attempt, Exit]]:
        ended = []
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            attempt, lease = self._running.pop(future)
            self.pool.give_back(lease)
            ended.append((attempt, future.result()))
        return ended

    def cancel(self) -> None:
        self._cancel.set()

    def go_on(self) -> None:
        """Take steps again, after those that were cancelled have ended."""
        self._cancel.clear()
