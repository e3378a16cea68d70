# The model, in PaddleOCR's format. Paths start at this file's folder, where the suite runs.
Global:
  pretrained_model: %weights
  character_dict_path: %dictionary
  max_text_length: %max_length
  rm_symbol: %rm_symbol
Architecture:
  Backbone: %backbone
  Head: %head
Metric:
  is_filter: %is_filter # true ignores case and symbols
  ignore_space: %ignore_space
Eval:
  dataset:
    %dataset
    transforms:
      - DecodeImage: {img_mode: %img_mode}
      - RobustScannerRecResizeImg: %resize
  loader: {batch_size_per_card: 8, num_workers: 1}
