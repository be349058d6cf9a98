train: images
val: images
nc: 1
names:
  0: fish
