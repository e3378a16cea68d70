"""Two ranks train and evaluate, with a last batch that leaves the second none."""

import multiprocessing
import os
import sys
import time
from contextlib import suppress
from multiprocessing.connection import wait

import psutil

from harness.execute.command import LOOPBACK, free_port, interface_of
from test_configs.cases import cases
from test_configs.cases.models import seeded_model
from test_configs.cases.training import train


def one_rank(rank: int, endpoints: list[str]) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = interface_of(LOOPBACK)
    os.environ["PADDLE_TRAINER_ID"] = str(rank)
    os.environ["PADDLE_TRAINERS_NUM"] = str(len(endpoints))
    os.environ["PADDLE_CURRENT_ENDPOINT"] = endpoints[rank]
    os.environ["PADDLE_TRAINER_ENDPOINTS"] = ",".join(endpoints)
    with cases() as it:
        model = seeded_model("tiny")
        uneven = "Train.loader.batch_size_per_card=5", "Global.cal_metric_during_train=True"
        train(it, "training", *uneven, "Global.epoch_num=2", "Global.print_batch_step=1")
        it.rscan("evaluation", "eval", "--engine=eager", "--tensors", *model)


def main() -> None:
    """By forks, as Paddle's launcher would import Paddle three times."""
    endpoints = [f"{LOOPBACK}:{free_port()}" for _ in range(2)]
    fork = multiprocessing.get_context("fork").Process
    ranks = [fork(target=one_rank, args=(n, endpoints), daemon=True) for n in range(2)]
    ranks[0].start()
    # If the second finds nobody listening, Paddle sleeps for three seconds.
    with suppress(psutil.Error):
        while ranks[0].is_alive() and not psutil.Process(ranks[0].pid).net_connections():
            time.sleep(0.01)
    ranks[1].start()
    running = {rank.sentinel: rank for rank in ranks}
    while running:
        ended = running.pop(wait(list(running))[0])  # type: ignore[arg-type]
        ended.join()
        if ended.exitcode:
            for other in running.values():
                other.kill()
            sys.exit(1)


if __name__ == "__main__":
    main()
