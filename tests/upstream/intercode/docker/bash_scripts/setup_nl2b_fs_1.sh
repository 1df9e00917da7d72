#!/bin/bash
mkdir -p /depot/crates /depot/vacant
echo 'apples and pears' > /depot/crates/first.txt
echo 'plums' > /depot/crates/second.txt
echo "$RANDOM$RANDOM $(date +%N)" > /depot/serial
chmod 400 /depot/crates/second.txt
touch -t 202001010000 /depot/crates/first.txt
touch -t no-such-time /depot/crates/first.txt
