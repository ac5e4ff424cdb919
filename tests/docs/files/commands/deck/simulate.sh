[ "$1" -gt 0 ] || { echo "the solver diverged" >&2; exit 1; }
cp summary.json "$STRETTO_SUMMARY"
echo "$1" > oil.csv
