version: 1
board: sd865
instructions:
  1x1:
    bands: 71.704
    calls: 3517.9
    hswish: 0.68817
    leaky: 0.43061
    packings of 1: 5.0519
    packings of 16: 4.7124
    packings of 4: 4.4673
    steps of 1: 4.4798
    steps of 16: 22.036
    steps of 4: 11.982
    steps of half bands: 0.0
    steps of odd bands: 0.0
    tiles of 1: 74.047
    tiles of 16: 48.897
    tiles of 4: 54.028
    unpacked values: 0.0
  3x3/2 of 3:
    hswish: 0.58639
    leaky: 0.0
    pixels: 11.272
    rows: 14.213
    values: 5.1352
  arithmetic:
    calls: 1061.8
    channels: 0.087849
    values: 0.69146
  bilinear:
    calls: 164190.0
    channels: 0.0
    rows: 20.872
    values: 10.907
  cast:
    calls: 398.67
    values: 0.37496
  depthwise 3x3/1:
    bands: 139.85
    calls: 1333.5
    channels: 55.473
    columns: 1.1353
    hswish: 0.0
    leaky: 0.82478
    ragged values: 1.9442
    rows: 0.0
    tiles: 2.6428
    values: 1.4033
  depthwise 3x3/2:
    bands: 47.763
    calls: 884.36
    channels: 67.348
    columns: 0.0
    hswish: 0.0
    leaky: 0.68213
    ragged values: 4.6343
    rows: 0.0
    tiles: 40.418
    values: 0.0
  depthwise 5x5/1:
    bands: 0.0
    calls: 2049.8
    channels: 41.255
    columns: 0.54946
    hswish: 0.0
    leaky: 0.59519
    ragged values: 4.5045
    rows: 22.054
    tiles: 56.33
    values: 0.49773
  depthwise 5x5/2:
    bands: 33.439
    calls: 2443.3
    channels: 32.392
    columns: 0.0
    hswish: 0.0
    leaky: 1.1405
    ragged values: 7.1674
    rows: 0.0
    tiles: 50.194
    values: 0.3506
  gate:
    calls: 1512.1
    channels: 22.126
    ragged: 2.4943
    values: 0.59689
  halve:
    calls: 0.0
    channels: 0.0
    narrow: 514.73
    values: 22.604
  hardsigmoid:
    calls: 680.56
    values: 0.99816
  hswish:
    calls: 692.85
    channels: 0.012704
    values: 0.87443
  join:
    calls: 3936.4
    pieces: 23.424
    values: 0.32715
  max 3x3/2:
    calls: 886.0
    channels: 16.0
    rows: 43.0
    values: 2.5
  mean:
    calls: 833.73
    channels: 25.252
    ragged: 7.1498
    values: 0.31471
  mixed join:
    calls: 1673.3
    values: 1.4202
  relu:
    calls: 532.69
    channels: 0.0
    values: 0.12093
  shift:
    values: 0.61263
  split:
    calls: 2090.7
    pieces: 0.0
    values: 0.62466
  transpose:
    calls: 4131.7
    ragged values: 5.5143
    values: 0.98929
  vector:
    calls: 3601.0
    outputs: 6.3972
    products: 0.29303
    ragged products: 0.0
