/* A timer's interrupt on each MCU. A Z80 needs `--attach ctc@0x88`. */
#include <stdint.h>

#if defined(__SDCC_mcs51)
#include <8051.h>
#define TICK_HANDLER __interrupt(1)
#define ACKNOWLEDGE()
#define START_TICKS() (TMOD = 0x02, TR0 = 1, ET0 = 1, EA = 1)
#define DISABLE() (EA = 0)
#define ENABLE() (EA = 1)
#define PORT P1

#elif defined(__SDCC_stm8)
#define REGISTER(address) (*(volatile uint8_t *)(address))
#define TICK_HANDLER __interrupt(23)
#define ACKNOWLEDGE() (REGISTER(0x5342) = 0)
#define START_TICKS() do { REGISTER(0x5345) = 2; REGISTER(0x5341) = 1; REGISTER(0x5340) = 1; ENABLE(); } while (0)
#define DISABLE() __asm__("sim")
#define ENABLE() __asm__("rim")
#define PORT REGISTER(0x5005)

#else
__sfr __at(0x88) ctc;
__sfr __at(0x10) PORT;
#define TICK_HANDLER __critical __interrupt(0)
#define ACKNOWLEDGE()
#define START_TICKS() do { \
        *(void (**)(void))0xc010 = tick; \
        ctc = 0x10; ctc = 0x87; ctc = 100; \
        __asm__("push af\n ld a,#0xc0\n ld i,a\n pop af\n im 2\n ei"); \
    } while (0)
#define DISABLE() __asm__("di")
#define ENABLE() __asm__("ei")
#endif
