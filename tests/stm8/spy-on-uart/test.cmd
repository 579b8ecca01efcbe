# These registers do not keep what is written, so a spy must take each byte from the write.
#   mov UART1_DR,#'l'; mov UART1_DR,#'l'; mov IWDG_KR,#0x55; jra .
set mem rom 0x8000 0x35 0x6c 0x52 0x31 0x35 0x6c 0x52 0x31 0x35 0x55 0x50 0xe0 0x20 0xfe >/dev/null
spy UART1_DR IWDG_KR
step 3 >/dev/null
expect "UART1_DR = 108"
expect "UART1_DR = 108"
expect "IWDG_KR = 85"
