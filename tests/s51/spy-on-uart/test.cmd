# SBUF reads as the last byte received, so a spy must take each byte from the write.
#   mov scon,#0x40; mov sbuf,#'l'; mov sbuf,#'l'; mov sbuf,#0; sjmp .
set mem rom 0 0x75 0x98 0x40 0x75 0x99 0x6c 0x75 0x99 0x6c 0x75 0x99 0x00 0x80 0xfe >/dev/null
spy SBUF
step 4 >/dev/null
expect "SBUF = 108"
expect "SBUF = 108"
expect "SBUF = 0"
