format: 1
pads:
  left_palm:
    model: sensx160
    port: /dev/ttyUSB0
    sensor: left
    adapter: ''
    baud: 921600
    wire: [20, 8]
    crop: [0, 0, 20, 8]
    transpose: false
    flip_rows: false
    flip_columns: false
  right_palm:
    model: sensx160
    port: /dev/ttyUSB1
    sensor: right
    adapter: ''
    baud: 921600
    wire: [20, 8]
    crop: [0, 0, 20, 8]
    transpose: false
    flip_rows: true
    flip_columns: false
  chest:
    model: sensx187
    port: /dev/ttyUSB2
    sensor: chest
    adapter: ''
    baud: 921600
    wire: [17, 11]
    crop: [0, 0, 17, 11]
    transpose: false
    flip_rows: false
    flip_columns: false
