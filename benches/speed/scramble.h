/* Work that touches no device: a CRC over 256 bytes, which it changes as it goes. */
#define SCRAMBLE(crc, data)                                        \
    do {                                                           \
        unsigned char n = 0;                                       \
        do {                                                       \
            crc ^= data[n] << 8;                                   \
            for (unsigned char bit = 0; bit < 8; bit++)            \
                crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1; \
            data[n] += crc;                                        \
        } while (++n);                                             \
    } while (0)
