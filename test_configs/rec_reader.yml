# The bundled reader. Paths start at the repository's root.
Global:
  use_gpu: false
  pretrained_model: golden/reader/model
  character_dict_path: ppocr/utils/dict90.txt
  max_text_length: 40
  use_space_char: false
  rm_symbol: false
Architecture:
  model_type: rec
  algorithm: RobustScanner
  Backbone:
    name: ResNet31
    channels: [16, 16, 32, 96, 160, 160, 160]
    layers: [1, 1, 1, 1]
  Head:
    name: RobustScannerHead
    enc_outchannles: 64
Metric: {name: RecMetric, is_filter: true}
Eval:
  dataset:
    name: SimpleDataSet
    data_dir: golden/images
    label_file_list: [golden/images/labels.txt]
    transforms:
      - DecodeImage: {img_mode: BGR}
      - SARLabelEncode:
      - RobustScannerRecResizeImg: {image_shape: [3, 32, 128, 128], width_downsample_ratio: 0.25}
  loader: {shuffle: false, batch_size_per_card: 16, drop_last: false}
