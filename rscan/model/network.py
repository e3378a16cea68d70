"""The whole recogniser, its loss, and its weights as plain arrays."""

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn

from rscan.config.spec import ModelSpec
from rscan.model.backbone import ResNet31, Start, unobserved
from rscan.model.checkpoint import Checkpoint, Weights, weights_for
from rscan.model.head import Head


class RobustScanner(nn.Layer):
    def __init__(self, spec: ModelSpec, start: Start = "blank") -> None:
        super().__init__()
        self.spec = spec
        # Optimiser files are keyed by generated parameter names; these come out as PaddleOCR's.
        with paddle.utils.unique_name.guard():
            self.backbone = ResNet31(spec, start)
            self.head = Head(spec)

    def forward(self, image: Tensor, valid_ratio: Tensor) -> Tensor:
        memory = self.head.encode(self.backbone(image, unobserved), valid_ratio, unobserved)
        return self.head.read(memory, unobserved)

    def loss(self, images: Tensor, valid_ratio: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Mean cross-entropy of step t against target t + 1, and the teacher-forced logits."""
        features = self.backbone(images, unobserved).astype("float32")
        with paddle.amp.auto_cast(False):  # the head is cheap, and its masks need float32
            memory = self.head.encode(features, valid_ratio, unobserved)
            logits = self.head.teacher_forced(memory, targets[:, :-1])
        following = targets[:, 1:].flatten()
        padding = self.spec.charset.padding
        return F.cross_entropy(logits.flatten(0, 1), following, ignore_index=padding), logits

    def weights(self) -> Weights:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    def load(self, checkpoint: Checkpoint, new_charset: bool = False) -> None:
        shapes = {name: tuple(tensor.shape) for name, tensor in self.state_dict().items()}
        self.assign(weights_for(checkpoint, self.spec, shapes, new_charset))

    def assign(self, weights: Weights) -> None:
        state = self.state_dict()
        for name, array in weights.items():
            state[name].set_value(array)


def trained_network(checkpoint: Checkpoint, spec: ModelSpec) -> RobustScanner:
    network = RobustScanner(spec)
    network.load(checkpoint)
    network.eval()
    return network
