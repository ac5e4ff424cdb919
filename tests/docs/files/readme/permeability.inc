PERMX
  1200*{{ perm }} /
PERMY
  1200*{{ perm }} /
PERMZ
  1200*{{ k__mD_ }} /
