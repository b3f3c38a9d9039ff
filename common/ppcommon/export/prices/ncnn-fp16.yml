# Written by scripts/bench/prices.py
version: 1
board: sd865
instructions:
  1x1:
    bands: 31.232
    calls: 5089.3
    packings of 1: 1.3809
    packings of 12: 3.6462
    packings of 2: 0.99548
    packings of 4: 0.0
    packings of 8: 0.0
    steps of 1: 4.97
    steps of 12: 13.975
    steps of 2: 3.4031
    steps of 4: 5.6421
    steps of 8: 9.6618
    steps of half bands: 2.2128
    steps of odd bands: 1.2515
    tiles of 1: 48.194
    tiles of 12: 41.388
    tiles of 2: 55.937
    tiles of 4: 12.598
    tiles of 8: 26.913
    unpacked values: 0.22592
  3x3/2 of 3:
    pixels: 16.568
    rows: 36.594
    values: 5.168
  arithmetic:
    calls: 4396.8
    channels: 4.3883
    values: 0.87505
  arithmetic of rows:
    calls: 3809.8
    channels: 0.0
    values: 5.0921
  bilinear:
    calls: 22333.0
    channels: 143.7
    rows: 0.0
    values: 0.055352
  constant:
    calls: 807.67
    values: 1.1336
  depthwise 3x3/1:
    bands: 5.0413
    calls: 12800.0
    channels: 14.916
    columns: 0.68797
    ragged values: 0.30888
    rows: 2.1597
    tiles: 0.0
    values: 1.7058
  depthwise 3x3/2:
    bands: 8.4577
    calls: 13401.0
    channels: 10.997
    columns: 1.2612
    ragged values: 0.0
    rows: 0.0
    tiles: 2.0046
    values: 2.0837
  depthwise 5x5/1:
    bands: 7.1824
    calls: 13149.0
    channels: 8.9857
    columns: 1.1259
    ragged values: 1.3498
    rows: 2.0952
    tiles: 0.73866
    values: 3.979
  depthwise 5x5/2:
    bands: 8.6088
    calls: 13124.0
    channels: 8.857
    columns: 1.3773
    ragged values: 0.48339
    rows: 0.0
    tiles: 0.46432
    values: 7.6995
  expectation:
    calls: 12644.0
    values: 77.935
  gate:
    calls: 3678.5
    channels: 8.639
    ragged: 0.37937
    values: 1.027
  hardsigmoid:
    calls: 1722.6
    values: 0.0
  hswish:
    calls: 2506.0
    channels: 0.0
    values: 0.79845
  hswish after:
    calls: 1338.2
    channels: 2.4055
    values: 0.82406
  join:
    calls: 1357.2
    parts: 587.64
    runs: 0.0
    values: 0.33111
  join unpacked:
    calls: 0.0
    parts: 14326.0
    runs: 0.0
    values: 2.0487
  leaky:
    calls: 25114.0
    channels: 0.0
    values: 0.0
  leaky after:
    calls: 1684.4
    channels: 2.6425
    values: 0.52429
  max 3x3/2:
    calls: 14266.0
    channels: 117.86
    rows: 3.8093
    values: 10.501
  mean:
    calls: 2020.4
    channels: 1.0993
    ragged: 0.0
    values: 0.89335
  nearest:
    calls: 3638.6
    channels: 0.0
    rows: 2.2818
    values: 1.6159
  output:
    packed values: 0.86552
    values: 0.60632
  power:
    calls: 0.0
    values: 19.088
  regroup:
    calls: 23162.0
    channels: 0.0
    values: 1.2284
  relu:
    calls: 2470.1
    channels: 4.4045
    values: 0.27758
  relu after:
    calls: 1013.6
    channels: 1.5032
    values: 0.32486
  share:
    calls: 1046.5
  shift:
    values: 1.8995
  sigmoid:
    calls: 1252.6
    values: 3.5252
  split:
    calls: 2239.7
    parts: 385.73
    runs: 0.0
    values: 0.35316
  transpose:
    calls: 19018.0
    ragged values: 1.4186
    values: 8.1042
  vector:
    calls: 2432.7
    outputs: 6.4773
    products: 0.50871
    ragged products: 0.0
