import logging
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import cv2

from rscan.config import load_config
from rscan.config.spec import ModelSpec
from rscan.console import progress
from rscan.data.audit import audit, shared_images
from rscan.data.images.decode import decode_image
from rscan.data.sets import open_configured, open_place
from rscan.data.store import Sample, write_folder, write_lmdb
from rscan.data.synth import Renderer
from rscan.data.synth.documents import DocumentTexts
from rscan.data.synth.fonts import load_faces
from rscan.data.synth.looks import PLAIN, STREET, with_loose_crops
from rscan.data.synth.texts import ALPHANUMERIC, RandomTexts, SignTexts, load_words
from tipc_common.errors import InputError, some
from tipc_common.files import atomic
from tipc_common.files.text import csv_bytes, inert

log = logging.getLogger(__name__)

LONGEST_RANDOM_TEXT = 100


def sign_renderer(arguments: Namespace, learner: ModelSpec | None = None) -> Renderer:
    words = load_words(arguments.words, learner)
    texts = (DocumentTexts if arguments.documents else SignTexts)(words)
    look = STREET if arguments.street else PLAIN
    if arguments.documents:
        look = with_loose_crops(look)
    return Renderer(load_faces(arguments.fonts), texts, arguments.seed, look=look, learner=learner)


def synth(arguments: Namespace) -> None:
    if arguments.clean and arguments.street:
        raise InputError("give either --clean or --street")
    renderer = replace(sign_renderer(arguments), clean=arguments.clean)
    if arguments.random is not None:
        least, most = arguments.length
        if not least <= most <= LONGEST_RANDOM_TEXT:
            raise InputError(f"--length needs LEAST <= MOST <= {LONGEST_RANDOM_TEXT}")
        if arguments.words or any(map(str.isspace, arguments.random)):
            raise InputError("--random takes an alphabet without spaces, and no --words")
        if arguments.documents:
            raise InputError("give either --random or --documents")
        renderer = replace(
            renderer, texts=RandomTexts(arguments.random or ALPHANUMERIC, least, most)
        )
    rendered = map(renderer.sample, progress(range(arguments.count), arguments.count, "rendering"))
    pngs = ((cv2.imencode(".png", image)[1].tobytes(), text) for image, text in rendered)
    count = (write_lmdb if arguments.lmdb else write_folder)(arguments.out, pngs)
    log.info("wrote %d samples to %s", count, arguments.out)


def pack(arguments: Namespace) -> None:
    data = open_place(arguments.labels, arguments.data_dir, arguments.delimiter)

    def samples() -> Iterator[Sample]:
        for record in progress(data, len(data), "packing"):
            try:
                decode_image(encoded := record.encoded())
            except InputError as error:
                raise InputError(f"{record.origin}: {error}; nothing was written") from None
            yield encoded, record.label or ""

    log.info("wrote %d samples to %s", write_lmdb(arguments.out, samples()), arguments.out)


def check(arguments: Namespace) -> int:
    if not arguments.config and (arguments.opt or not arguments.set):
        raise InputError("name a set, or a config with -c; -o needs a config")
    config = load_config(arguments.config, arguments.opt) if arguments.config else None
    sets = [
        open_place(place, arguments.data_dir, arguments.delimiter)
        for place in (arguments.set, arguments.test)
        if place
    ]
    if config and not arguments.set:
        sections = config.settings.Train, None if sets else config.settings.Eval
        sets = [open_configured(section.dataset) for section in sections if section] + sets
    spec = config.spec if config else ModelSpec()
    audits = [audit(data, progress(data, len(data), "checking"), spec) for data in sets]
    findings = [finding for result in audits for finding in result.findings]
    if len(audits) == 2:
        findings += shared_images(*audits)
    by_kind = defaultdict(list)
    for kind, origin, detail in findings:
        by_kind[kind].append(f"{origin}: {detail}".removesuffix(": "))
    for kind, lines in by_kind.items():
        print(f"{kind}: {len(lines)}\n  " + some(lines, 10, "\n  "))
    print(f"{sum(map(len, sets))} samples, {len(findings)} findings")
    if arguments.list:
        rows = ([inert(cell) for cell in finding] for finding in findings)
        atomic.write_bytes(arguments.list, csv_bytes(("kind", "sample", "detail"), rows))
    return int(bool(findings))
