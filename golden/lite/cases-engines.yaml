exact/api: '["onnx", "Market"]'
exact/cache: '1'
exact/deep/batches: '0'
exact/deep/compared: '[{"label": "1a", "text": "8888888888888888"}, {"label": "Ma!", "text": "8888888888888888"},
  {"label": "é", "text": "8888888888888888"}, {"label": "é", "text": "8888888888888888"}, {"label": "123456789abcde",
  "text": "8888888888888888"}, {"label": "stone", "text": "8888888888888888"}, {"label": "0", "text":
  "8888888888888888"}, {"label": "dales", "text": "8888888888888888"}, {"label": "77", "text": "8888888888888888"},
  {"label": "Mo", "text": "8888888888888888"}, {"label": "a", "text": "8888888888888888"}]'
exact/deep/counted: '[]'
exact/deep/ids: '["19.png", "22.png", "25.png", "28.png", "31.png", "34.png", "37.png", "40.png", "43.png",
  "46.png", "49.png"]'
exact/deep/metrics: '[{"acc": 0.0, "bytes": false, "correct": 0, "empty_labels": 0, "model": "", "norm_edit_dis":
  0.005681818181818232, "samples": 11, "skipped": 0, "unfiltered": 0}, ["fps"]]'
exact/deep/outputs: '[{"bytes": false, "decoding": {"logits": "greedy"}, "format": 1, "labelled": true,
  "model": ""}, []]'
exact/deep/rates: 'true'
exact/deep/runtime: '[{"bytes": false, "device": "cpu", "engine": "onnx", "model": "deep", "precision":
  "fp32"}, []]'
exact/deep/samples: '[{"correct": "False", "id": "19.png", "label": "1 a", "text": "8888888888888888"},
  {"correct": "False", "id": "22.png", "label": "Ma!", "text": "8888888888888888"}, {"correct": "False",
  "id": "25.png", "label": "é", "text": "8888888888888888"}, {"correct": "False", "id": "28.png", "label":
  "é", "text": "8888888888888888"}, {"correct": "False", "id": "31.png", "label": "123456789abcde", "text":
  "8888888888888888"}, {"correct": "False", "id": "34.png", "label": "stone", "text": "8888888888888888"},
  {"correct": "False", "id": "37.png", "label": "0", "text": "8888888888888888"}, {"correct": "False",
  "id": "40.png", "label": "dales", "text": "8888888888888888"}, {"correct": "False", "id": "43.png",
  "label": "77", "text": "8888888888888888"}, {"correct": "False", "id": "46.png", "label": "Mo", "text":
  "8888888888888888"}, {"correct": "False", "id": "49.png", "label": "a", "text": "8888888888888888"}]'
exact/exit/--precision=fp16: '[2, false]'
exact/exit/--rec_algorithm=SVTR: '[2, false]'
exact/exit/--rec_char_dict_path=dict.txt: '[2, false]'
exact/exit/--rec_image_shape=3,32,100: '[2, false]'
exact/exit/--rec_model_dir=exported/inference.int8.onnx: '[2, false]'
exact/exit/--rec_model_dir=exported/inference.onnx: '[0, false]'
exact/exit/--use_space_char=True: '[2, false]'
exact/exit/--use_tensorrt=True: '[2, false]'
exact/exit/another model: '[2, false]'
exact/exit/no engine: '[2, false]'
exact/export/counted: '[]'
exact/export/metrics: '[{"bytes": true, "model": ""}, []]'
exact/export/rates: 'true'
exact/export/runtime: '[{"bytes": false, "device": "cpu", "engine": "", "model": "", "precision": "int8"},
  []]'
exact/flags/batches: '0'
exact/flags/counted: '[]'
exact/flags/ids: '["ROOT/golden/images/51.png"]'
exact/flags/metrics: '[{"bytes": false, "model": "", "samples": 1, "skipped": 0}, ["fps"]]'
exact/flags/outputs: '[{"bytes": false, "decoding": {"logits": "greedy"}, "format": 1, "labelled": false,
  "model": ""}, []]'
exact/flags/rates: 'true'
exact/flags/runtime: '[{"bytes": false, "device": "cpu", "engine": "paddle", "model": "", "precision":
  "fp32"}, []]'
exact/flags/samples: '[{"correct": "", "id": "ROOT/golden/images/51.png", "label": "", "text": "Market"}]'
exact/kernels: '[[7, 7, 128, 128], [7, 7, 128, 128], [7, 7, 128, 130], [7, 7, 130, 130], [7, 7, 130, 130],
  [7, 7, 130, 130], [7, 7, 130, 130]]'
exact/log: 'true'
exact/not rewritten: '[20, 17]'
exact/quantised: '[34, 20, 64]'
exact/record: '[1, {"channels": [8, 8, 24, 48, 96, 96, 96], "characters": "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ!\"#$%&''()*+,-./:;<=>?@[\\]_`~",
  "encode_value": false, "height": 48, "hybrid_dropout": 0, "hybrid_layers": 2, "image_channels": 3, "key_width":
  48, "last_stage_pool": false, "layers": [1, 1, 1, 1], "mask": true, "max_length": 40, "max_width": 160,
  "min_width": 48, "position_layers": 2, "remove_symbols": false, "rgb": false, "width_multiple": 4},
  ["rscan.json"]]'
exact/tiny/batches: '0'
exact/tiny/compared: '[{"label": "1a", "text": "3333333r3r3r3r33"}, {"label": "Ma!", "text": "rrrrrrrrrrrrrr3r"},
  {"label": "é", "text": "rrrrrrrrrrrrrrr3"}, {"label": "é", "text": "3333333333r3r333"}, {"label": "123456789abcde",
  "text": "rrrrrrrrrrrrrrrr"}, {"label": "stone", "text": "3333333333r3r333"}, {"label": "0", "text":
  "r3rr3rr3rr3rr3rr"}, {"label": "dales", "text": "rrrrrrrrrrrrrrrr"}, {"label": "77", "text": "rrrrrrrrrrrrrrr3"},
  {"label": "Mo", "text": "3333333333r3r333"}, {"label": "a", "text": "rrrrrrrrrrrrrrr3"}]'
exact/tiny/counted: '[]'
exact/tiny/ids: '["19.png", "22.png", "25.png", "28.png", "31.png", "34.png", "37.png", "40.png", "43.png",
  "46.png", "49.png"]'
exact/tiny/metrics: '[{"acc": 0.0, "bytes": false, "correct": 0, "empty_labels": 0, "model": "", "norm_edit_dis":
  0.0, "samples": 11, "skipped": 0, "unfiltered": 0}, ["fps"]]'
exact/tiny/outputs: '[{"bytes": false, "decoding": {"logits": "greedy"}, "format": 1, "labelled": true,
  "model": ""}, []]'
exact/tiny/rates: 'true'
exact/tiny/runtime: '[{"bytes": false, "device": "cpu", "engine": "paddle+onednn", "model": "tiny", "precision":
  "fp32"}, []]'
exact/tiny/samples: '[{"correct": "False", "id": "19.png", "label": "1 a", "text": "3333333r3r3r3r33"},
  {"correct": "False", "id": "22.png", "label": "Ma!", "text": "rrrrrrrrrrrrrr3r"}, {"correct": "False",
  "id": "25.png", "label": "é", "text": "rrrrrrrrrrrrrrr3"}, {"correct": "False", "id": "28.png", "label":
  "é", "text": "3333333333r3r333"}, {"correct": "False", "id": "31.png", "label": "123456789abcde", "text":
  "rrrrrrrrrrrrrrrr"}, {"correct": "False", "id": "34.png", "label": "stone", "text": "3333333333r3r333"},
  {"correct": "False", "id": "37.png", "label": "0", "text": "r3rr3rr3rr3rr3rr"}, {"correct": "False",
  "id": "40.png", "label": "dales", "text": "rrrrrrrrrrrrrrrr"}, {"correct": "False", "id": "43.png",
  "label": "77", "text": "rrrrrrrrrrrrrrr3"}, {"correct": "False", "id": "46.png", "label": "Mo", "text":
  "3333333333r3r333"}, {"correct": "False", "id": "49.png", "label": "a", "text": "rrrrrrrrrrrrrrr3"}]'
exact/word/batches: '0'
exact/word/counted: '[]'
exact/word/ids: '["ROOT/golden/images/51.png"]'
exact/word/metrics: '[{"bytes": false, "model": "", "samples": 1, "skipped": 0}, ["fps"]]'
exact/word/outputs: '[{"bytes": false, "decoding": {"logits": "greedy"}, "format": 1, "labelled": false,
  "model": ""}, []]'
exact/word/rates: 'true'
exact/word/runtime: '[{"bytes": false, "device": "cpu", "engine": "onnx", "model": "", "precision": "fp32"},
  []]'
exact/word/samples: '[{"correct": "", "id": "ROOT/golden/images/51.png", "label": "", "text": "8888888888888888"}]'
