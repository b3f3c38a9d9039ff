version: 1
board: sd865
instructions:
  1x1:
    bands: 38.15
    calls: 5642.7
    packings of 1: 10.239
    packings of 12: 3.4627
    packings of 2: 2.7909
    packings of 4: 0.0
    packings of 8: 0.0
    steps of 1: 4.4668
    steps of 12: 13.986
    steps of 2: 3.4711
    steps of 4: 5.5062
    steps of 8: 9.6515
    steps of half bands: 1.9831
    steps of odd bands: 1.1574
    tiles of 1: 57.679
    tiles of 12: 36.247
    tiles of 2: 33.853
    tiles of 4: 42.601
    tiles of 8: 44.284
    unpacked values: 0.27169
  3x3/2 of 3:
    pixels: 16.974
    rows: 31.415
    values: 5.1924
  arithmetic:
    calls: 4328.4
    channels: 9.8877
    values: 0.87143
  bilinear:
    calls: 15251.0
    channels: 396.61
    rows: 0.0
    values: 0.0
  depthwise 3x3/1:
    bands: 4.6658
    calls: 13570.0
    channels: 15.814
    columns: 0.52674
    ragged values: 0.62822
    rows: 2.3136
    tiles: 0.0
    values: 1.6487
  depthwise 3x3/2:
    bands: 0.0
    calls: 13126.0
    channels: 16.881
    columns: 0.53387
    ragged values: 0.0
    rows: 8.526
    tiles: 8.5852
    values: 0.43982
  depthwise 5x5/1:
    bands: 9.2007
    calls: 13737.0
    channels: 15.602
    columns: 0.70421
    ragged values: 1.2752
    rows: 0.43003
    tiles: 0.42975
    values: 4.0093
  depthwise 5x5/2:
    bands: 0.0
    calls: 14041.0
    channels: 11.781
    columns: 0.87035
    ragged values: 0.0
    rows: 9.178
    tiles: 1.0223
    values: 7.4244
  gate:
    calls: 4283.6
    channels: 10.998
    ragged: 0.0
    values: 0.99665
  halve:
    calls: 11043.0
    channels: 15.164
    narrow: 0.10541
    values: 15.417
  hardsigmoid:
    calls: 2090.3
    values: 0.1192
  hswish:
    calls: 2493.7
    channels: 4.3451
    values: 0.81898
  hswish after:
    calls: 903.22
    channels: 3.6686
    values: 0.84036
  join:
    calls: 2361.2
    pieces: 419.45
    values: 0.30622
  leaky after:
    calls: 1013.6
    channels: 5.2325
    values: 0.56767
  max 3x3/2:
    calls: 13757.0
    channels: 64.109
    rows: 4.9276
    values: 10.504
  mean:
    calls: 2360.6
    channels: 2.8067
    ragged: 0.0
    values: 0.87219
  nearest:
    calls: 3484.5
    channels: 2.5888
    rows: 2.9829
    values: 1.5949
  output:
    packed values: 0.0
    values: 0.0
  relu:
    calls: 2107.8
    channels: 3.3543
    values: 0.3133
  relu after:
    calls: 865.41
    channels: 1.307
    values: 0.34031
  share:
    calls: 1423.9
  shift:
    values: 1.9014
  split:
    calls: 2350.3
    pieces: 521.78
    values: 0.28284
  vector:
    calls: 2262.5
    outputs: 5.8963
    products: 0.63909
    ragged products: 0.0
