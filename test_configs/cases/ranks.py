"""Two ranks train and evaluate, with a last batch that leaves the second none."""

from test_configs.cases import cases
from test_configs.cases.models import seeded_model
from test_configs.cases.training import train

if __name__ == "__main__":
    with cases() as it:
        model = seeded_model("tiny")
        uneven = "Train.loader.batch_size_per_card=5", "Global.cal_metric_during_train=True"
        train(it, "training", *uneven, "Global.epoch_num=2", "Global.print_batch_step=1")
        it.rscan("evaluation", "eval", "--engine=eager", "--tensors", *model)
