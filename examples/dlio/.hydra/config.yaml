workload:
  model: unet3d
  framework: pytorch
  workflow:
    generate_data: false
    train: true
    checkpoint: true
    evaluation: true
    profiling: true
  dataset:
    data_folder: data
    format: npz
    num_files_train: 96
    num_samples_per_file: 1
    record_length: 8388608
    record_length_stdev: 0
    record_length_resize: 65536
    num_files_eval: 32
  reader:
    data_loader: pytorch
    batch_size: 4
    read_threads: 1
    file_shuffle: seed
    sample_shuffle: seed
    batch_size_eval: 2
  train:
    epochs: 3
    computation_time: 0.323
  checkpoint:
    checkpoint_folder: checkpoints
    checkpoint_after_epoch: 1
    epochs_between_checkpoints: 1
    model_size: 134217728
  metric:
    au: 0.9
  evaluation:
    eval_time: 0.25
    epochs_between_evals: 1
  profiling:
    profiler: iostat
