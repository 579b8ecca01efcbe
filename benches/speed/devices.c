/* 8051 firmware that lives on its devices. One macro picks what it does, for SECONDS of simulated time. */
#include <8052.h>

#include "scramble.h"

#define STOP() (*(volatile __xdata unsigned char *)0xffff = 's')

/* Machine cycles in a second, at 11.0592 MHz. */
#define CYCLES 921600

static void open_serial(void)
{
    TMOD |= 0x20;
    TH1 = TL1 = 0xfd;
    TR1 = 1;
    SCON = 0x50;
}

#if defined(INTERRUPTED) || defined(SILENT) || defined(ALONE)
#ifdef BANKS
#define USING(bank) __using(bank)
#else
#define USING(bank)
#endif

__xdata unsigned char data[256];
volatile unsigned char letter;
volatile unsigned ticks;
unsigned crc;

void tick(void) __interrupt(TF0_VECTOR) USING(1)
{
    ticks++;
}

void serial(void) __interrupt(SI0_VECTOR) USING(2)
{
    TI = 0;
    SBUF = 'a' + (letter++ & 15);
}

void main(void)
{
#ifndef ALONE
    TMOD = 0x02;
    TH0 = (unsigned char)-(CYCLES / 4000);
    TR0 = TR2 = 1;
    open_serial();
#endif
#ifdef INTERRUPTED
    IE = 0x92;
    TI = 1;
#endif
    for (unsigned long round = 0; round < SECONDS * 20ul; round++) {
        SCRAMBLE(crc, data);
    }
    STOP();
}

#elif defined(CRITICAL) || defined(BIT_BANGS)
volatile unsigned ticks;
unsigned sum;

void tick(void) __interrupt(TF0_VECTOR)
{
    TH0 = (65536 - CYCLES / 1000) >> 8;
    TL0 = -(CYCLES / 1000) & 0xff;
    ticks++;
}

unsigned now(void) __critical
{
    return ticks;
}

/* Never waits, and is at a device every few instructions. */
void main(void)
{
    TMOD = 0x01;
    TR0 = ET0 = EA = 1;
    for (unsigned second = 0; second < SECONDS; second++) {
        for (unsigned n = 0; n < 4000; n++) {
            unsigned char byte = n;
            for (unsigned char bit = 0; bit < 8; bit++) {
#ifdef CRITICAL
                byte += now();
#else
                P3_4 = byte & 0x80;
                P3_5 = 1;
                byte = byte << 1 | P3_6;
                P3_5 = 0;
#endif
            }
            sum += byte;
        }
    }
    STOP();
}

#elif defined(POLLS_TIMER)
/* Blinks, with the usual delay of 50 ms. */
void main(void)
{
    TMOD = 0x01;
    for (unsigned long delay = 0; delay < SECONDS * 20ul; delay++) {
        TH0 = (65536 - CYCLES / 20) >> 8;
        TL0 = 0;
        TR0 = 1;
        while (!TF0) {
        }
        TR0 = TF0 = 0;
        P1_0 = !P1_0;
    }
    STOP();
}

#elif defined(POLLS_SERIAL)
void main(void)
{
    open_serial();
    for (unsigned long n = 0; n < SECONDS * 960ul; n++) {
        SBUF = 'a' + (n & 15);
        while (!TI) {
        }
        TI = 0;
    }
    STOP();
}

#else
/* Waits for a tick at RATE hertz: in idle mode, or by polling a variable. */
volatile __bit ticked;

void tick(void) __interrupt(5)
{
    TF2 = 0;
    ticked = 1;
}

void main(void)
{
    RCAP2L = -(CYCLES / RATE) & 0xff;
    RCAP2H = -(CYCLES / RATE) >> 8 & 0xff;
    TR2 = ET2 = EA = 1;
    for (unsigned long n = 0; n < SECONDS * (unsigned long)RATE; n++) {
        while (!ticked) {
#ifdef IDLES
            PCON |= IDL;
#endif
        }
        ticked = 0;
    }
    STOP();
}
#endif
