# Row A of the PP-YOLO paper's Table 1: YOLOv3 on Darknet53.
base: yolov3-darknet53-608
official.ap: 38.9
