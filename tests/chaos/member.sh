# One attempt. It notes its nonce in $ATTEMPTS, sleeps $STEPS seconds, and writes the nonce twice.
read -r nonce < /proc/sys/kernel/random/uuid
me=$RUN/$STRETTO_MEMBER step=0 resumed=-
if [ -n "$SAVES" ] && [ -e "$STRETTO_CHECKPOINT/state" ]; then
    read -r resumed step < "$STRETTO_CHECKPOINT/state"
fi
inputs=
for file in in/out in/*/out; do
    if [ -e "$file" ]; then read -r input < "$file"; inputs="$inputs $input"; fi
done
echo "started $nonce $me $resumed$inputs" >> "$ATTEMPTS"

case " $DOOMED " in *" $STRETTO_MEMBER "*) echo "this member is doomed" >&2; exit 3; esac
if [ "$STRETTO_MEMBER/$STRETTO_ATTEMPT" = "$STRAGGLER/0" ]; then sleep 25; fi
if [ -z "$SAVES" ]; then sleep "$STEPS.$((STRETTO_SEED % 10))"; fi
while [ -n "$SAVES" ] && [ "$step" -lt "$STEPS" ]; do
    sleep 2
    step=$((step + 2))
    echo "$me $step" > "$STRETTO_CHECKPOINT/state.tmp"
    mv "$STRETTO_CHECKPOINT/state.tmp" "$STRETTO_CHECKPOINT/state"
done

echo "$nonce" > out
echo "$nonce" > copy
echo "finished $nonce" >> "$ATTEMPTS"
