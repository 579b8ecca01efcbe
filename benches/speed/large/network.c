/* Two stations on a noisy serial line: framing, a CRC, datagrams, a reliable stream, a cipher, compression, and a
 * server of registers on top. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { FLAG = 0x7e, ESCAPE = 0x7d };
enum { ECHO = 1, STREAM = 6, DATAGRAM = 17 };
enum { SYN = 1, ACK = 2, FIN = 4 };
enum { CLOSED, LISTENING, SYN_SENT, SYN_RECEIVED, OPEN, FIN_SENT, DONE };
enum { READ_REGISTERS = 3, WRITE_REGISTER = 6, READ_STATISTICS = 8, WRITE_REGISTERS = 16, REFUSED = 0x80 };

#define HEADER 12
#define SEGMENT 24

struct queue {
    uint8_t bytes[256], first, count;
};

struct connection {
    uint8_t state, timer, in_flight, retries;
    uint32_t sent, received;
    int16_t round_trip, variation;
    struct queue outgoing, incoming;
};

struct station {
    uint32_t address, frames, octets;
    uint16_t identifier, bad_frames, resends, echoes, registers[16];
    uint8_t frame[80], length, is_escaped;
    struct queue line;
    struct connection connection;
    struct station *peer;
};

static struct station client, server;
static uint8_t packet[80];
static uint32_t noise = 0x2545f491, digest[4];
static const uint32_t key[4] = {0x01234567, 0x89abcdef, 0xfedcba98, 0x76543210};

static uint32_t random32(void)
{
    noise ^= noise << 13;
    noise ^= noise >> 17;
    return noise ^= noise << 5;
}

static void enqueue(struct queue *queue, uint8_t byte)
{
    if (queue->count < 255)
        queue->bytes[(uint8_t)(queue->first + queue->count++)] = byte;
}

static uint8_t dequeue(struct queue *queue)
{
    queue->count--;
    return queue->bytes[queue->first++];
}

static uint16_t get16(const uint8_t *at) { return (uint16_t)at[0] << 8 | at[1]; }
static uint32_t get32(const uint8_t *at) { return (uint32_t)get16(at) << 16 | get16(at + 2); }
static void put16(uint8_t *at, uint16_t value) { at[0] = value >> 8, at[1] = (uint8_t)value; }
static void put32(uint8_t *at, uint32_t value) { put16(at, value >> 16), put16(at + 2, (uint16_t)value); }

static uint16_t crc16(const uint8_t *at, uint8_t length)
{
    uint16_t crc = 0xffff;
    while (length--) {
        uint8_t mixed = (uint8_t)crc ^ *at++;
        mixed ^= mixed << 4;
        crc = crc >> 8 ^ (uint16_t)mixed << 8 ^ (uint16_t)mixed << 3 ^ mixed >> 4;
    }
    return ~crc;
}

static uint16_t checksum(const uint8_t *at, uint8_t length)
{
    uint32_t sum = length & 1 ? (uint16_t)((uint16_t)at[length - 1] << 8) : 0;
    for (; length > 1; length -= 2, at += 2)
        sum += get16(at);
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return ~(uint16_t)sum;
}

#define ROTATE(x, n) ((x) << (n) | (x) >> (32 - (n)))
#define MIX(a, b, c, d, n) (a += b, d ^= a, d = ROTATE(d, n), c += d)
#define QUARTER(a, b, c, d) (MIX(a, b, c, d, 16), b ^= c, b = ROTATE(b, 12), MIX(a, b, c, d, 8), b ^= c, b = ROTATE(b, 7))

/* Unrolled, as ciphers usually are. It is for exercise, and not secure. */
static void encipher(uint8_t *at, uint8_t length, uint32_t nonce)
{
    static uint32_t a, b, c, d, e, f, g, h;
    static uint8_t stream[32];
    a = key[0], b = key[1], c = key[2], d = key[3], e = nonce, f = ~nonce, g = length, h = 0x61707865;
    QUARTER(a, c, e, g);
    QUARTER(b, d, f, h);
    QUARTER(a, d, e, h);
    QUARTER(b, c, f, g);
    QUARTER(a, b, g, h);
    QUARTER(c, d, e, f);
    QUARTER(a, c, f, h);
    QUARTER(b, d, e, g);
    put32(stream, a + key[0]), put32(stream + 4, b + key[1]), put32(stream + 8, c + key[2]), put32(stream + 12, d + key[3]);
    put32(stream + 16, e), put32(stream + 20, f), put32(stream + 24, g), put32(stream + 28, h);
    for (uint8_t n = 0; n < length; n++)
        at[n] ^= stream[n & 31];
}

#define HASH(a, b, c, d, f, k, n) (a += (f) + word + (k), a = b + ROTATE(a, n))

static void add_to_digest(uint32_t word)
{
    static uint32_t a, b, c, d;
    a = digest[0], b = digest[1], c = digest[2], d = digest[3];
    HASH(a, b, c, d, (b & c) | (~b & d), 0x9e3779b9, 7);
    HASH(d, a, b, c, (a & c) | (b & ~c), 0x3c6ef372, 9);
    HASH(c, d, a, b, d ^ a ^ b, 0xdaa66d2b, 16);
    HASH(b, c, d, a, d ^ (c | ~a), 0x78dde6e4, 21);
    digest[0] += a, digest[1] += b, digest[2] += c, digest[3] += d;
}

/* A byte with its top bit set is a length, and the distance back follows. The text is ASCII. */
static void compress(struct queue *to, const char *text, uint8_t length)
{
    for (uint8_t at = 0; at < length;) {
        uint8_t longest = 0, distance = 0;
        for (uint8_t from = at > 32 ? at - 32 : 0; from < at; from++) {
            uint8_t run = 0;
            while (at + run < length && text[from + run] == text[at + run])
                run++;
            if (run > longest)
                longest = run, distance = at - from;
        }
        if (longest > 2)
            enqueue(to, 0x80 | longest), enqueue(to, distance), at += longest;
        else
            enqueue(to, text[at++]);
    }
}

static void expand(struct queue *from, char *text)
{
    while (from->count) {
        uint8_t byte = dequeue(from);
        if (byte < 0x80)
            *text++ = byte;
        else if (from->count)
            for (const char *earlier = text - dequeue(from); byte > 0x80; byte--)
                *text++ = *earlier++;
    }
    *text = 0;
}

/* Sends the payload that is in `packet`. Now and then the line spoils a bit. */
static void send(struct station *station, uint8_t protocol, uint8_t length)
{
    struct queue *line = &station->peer->line;
    length += HEADER;
    packet[0] = protocol;
    packet[1] = length;
    put16(packet + 2, station->identifier++);
    put32(packet + 4, station->peer->address);
    put16(packet + 8, 0x4000);
    put16(packet + 10, 0);
    put16(packet + 10, checksum(packet, length));
    put16(packet + length, crc16(packet, length));
    if (random32() % 11 == 0)
        packet[(uint16_t)noise % length] ^= 1 << (noise >> 29);
    for (uint8_t n = 0; n < length + 2; n++) {
        uint8_t is_special = packet[n] == FLAG || packet[n] == ESCAPE || packet[n] == 0x11 || packet[n] == 0x13;
        if (is_special)
            enqueue(line, ESCAPE);
        enqueue(line, is_special ? packet[n] ^ 0x20 : packet[n]);
    }
    enqueue(line, FLAG);
}

static void send_segment(struct station *station, uint8_t flags, uint8_t length)
{
    struct connection *connection = &station->connection;
    uint8_t *segment = packet + HEADER;
    put32(segment, connection->sent);
    put32(segment + 4, connection->received);
    segment[8] = flags;
    for (uint8_t n = 0; n < length; n++)
        segment[9 + n] = connection->outgoing.bytes[(uint8_t)(connection->outgoing.first + n)];
    if (length)
        encipher(segment + 9, length, connection->sent);
    send(station, STREAM, 9 + length);
    if (length || flags & (SYN | FIN))
        connection->in_flight = length ? length : 1, connection->timer = 0;
}

static void acknowledged(struct connection *connection)
{
    int16_t error = connection->timer * 8 - connection->round_trip;
    connection->round_trip += error / 8;
    connection->variation += ((error < 0 ? -error : error) - connection->variation) / 4;
    connection->sent += connection->in_flight;
    switch (connection->state) {
    case SYN_SENT: case SYN_RECEIVED: connection->state = OPEN; break;
    case FIN_SENT: connection->state = DONE; break;
    default: connection->outgoing.first += connection->in_flight, connection->outgoing.count -= connection->in_flight;
    }
    connection->in_flight = connection->retries = 0;
}

static void receive_segment(struct station *station, uint8_t *segment, uint8_t length)
{
    struct connection *connection = &station->connection;
    uint32_t sequence = get32(segment);
    uint8_t flags = segment[8];
    if (flags & SYN && (connection->state == LISTENING || connection->state == SYN_SENT))
        connection->received = sequence + 1;
    if (connection->state == LISTENING) {
        connection->state = flags & SYN ? SYN_RECEIVED : LISTENING;
        return;
    }
    if (flags & ACK && connection->in_flight && get32(segment + 4) == connection->sent + connection->in_flight)
        acknowledged(connection);
    if (length && sequence == connection->received) {
        encipher(segment + 9, length, sequence);
        for (uint8_t n = 0; n < length; n++)
            enqueue(&connection->incoming, segment[9 + n]);
        connection->received += length;
    } else if (flags & FIN && (int32_t)(sequence - connection->received) >= 0) {
        connection->received++;
        connection->state = DONE;
    }
    if (length || flags & (SYN | FIN))
        send_segment(station, ACK, 0);
}

static void tick(struct station *station)
{
    struct connection *connection = &station->connection;
    if (connection->in_flight) {
        if (++connection->timer < 2 + (connection->round_trip + 4 * connection->variation) / 8 + connection->retries)
            return;
        connection->retries++, station->resends++;
    }
    if (connection->state == OPEN && station == &client && !connection->outgoing.count)
        connection->state = FIN_SENT;
    switch (connection->state) {
    case SYN_SENT: send_segment(station, SYN, 0); break;
    case SYN_RECEIVED: send_segment(station, SYN | ACK, 0); break;
    case FIN_SENT: send_segment(station, FIN | ACK, 0); break;
    case OPEN:
        if (connection->outgoing.count)
            send_segment(station, ACK, connection->outgoing.count < SEGMENT ? connection->outgoing.count : SEGMENT);
    }
}

/* Gives the length of the answer, which it leaves in `packet`. */
static uint8_t serve(struct station *station, const uint8_t *request)
{
    uint8_t *answer = packet + HEADER;
    uint16_t first = get16(request + 1), count = request[0] == WRITE_REGISTER ? 1 : get16(request + 3);
    answer[0] = request[0];
    switch (first + count > 16 ? 0 : request[0]) {
    case READ_REGISTERS:
        answer[1] = 2 * count;
        for (uint8_t n = 0; n < count; n++)
            put16(answer + 2 + 2 * n, station->registers[first + n]);
        return 2 + 2 * count;
    case WRITE_REGISTER:
        station->registers[first] = get16(request + 3);
        memcpy(answer, request, 5);
        return 5;
    case WRITE_REGISTERS:
        for (uint8_t n = 0; n < count; n++)
            station->registers[first + n] += get16(request + 5 + 2 * n);
        memcpy(answer, request, 5);
        return 5;
    case READ_STATISTICS:
        put32(answer + 1, station->octets / station->frames);
        put32(answer + 5, station->bad_frames * (uint32_t)1000 / station->frames);
        return 9;
    default:
        answer[0] |= REFUSED;
        return 1;
    }
}

static void receive_frame(struct station *station, uint8_t *frame, uint8_t length)
{
    uint8_t *payload = frame + HEADER;
    station->frames++, station->octets += length;
    if (length < HEADER + 2 || get16(frame + length - 2) != crc16(frame, length - 2) || frame[1] != length - 2 ||
        checksum(frame, frame[1]) || get32(frame + 4) != station->address) {
        station->bad_frames++;
        return;
    }
    length = frame[1] - HEADER;
    if (frame[0] == STREAM) {
        receive_segment(station, payload, length - 9);
    } else if (station == &client) {
        station->echoes += frame[0] == ECHO;
        add_to_digest((uint32_t)checksum(payload, length) << 8 | length);
    } else if (frame[0] == ECHO) {
        memcpy(packet + HEADER, payload, length);
        send(station, ECHO, length);
    } else {
        send(station, DATAGRAM, serve(station, payload));
    }
}

static void poll(struct station *station)
{
    while (station->line.count) {
        uint8_t byte = dequeue(&station->line);
        if (byte == FLAG) {
            receive_frame(station, station->frame, station->length);
            station->length = 0;
        } else if (byte != ESCAPE && station->length < sizeof station->frame) {
            station->frame[station->length++] = station->is_escaped ? byte ^ 0x20 : byte;
        }
        station->is_escaped = byte == ESCAPE;
    }
    tick(station);
}

static void request(uint8_t turn)
{
    static const uint8_t functions[] = {WRITE_REGISTER, READ_REGISTERS, WRITE_REGISTERS, ECHO, READ_STATISTICS};
    uint8_t *payload = packet + HEADER, function = functions[turn % sizeof functions];
    uint8_t count = 1 + random32() % 5;
    payload[0] = function;
    put16(payload + 1, (uint8_t)noise % 14);
    put16(payload + 3, function == WRITE_REGISTER ? noise >> 12 : count);
    for (uint8_t n = 0; n < count; n++)
        put16(payload + 5 + 2 * n, (uint16_t)random32());
    send(&client, function == ECHO ? ECHO : DATAGRAM, 5 + 2 * count);
}

static void open_connection(struct station *station, struct station *peer, uint32_t address, uint8_t state)
{
    memset(&station->connection, 0, sizeof station->connection);
    station->peer = peer, station->address = address, station->line.count = 0;
    station->connection.state = state;
    station->connection.sent = random32();
}

static void network_round(uint8_t is_last)
{
    static char report[128], copy[128];
    uint8_t length = 0;
    open_connection(&client, &server, 0xc0a80002, SYN_SENT);
    open_connection(&server, &client, 0xc0a80001, LISTENING);
    for (uint8_t n = 0; n < 4; n++)
        length += sprintf(report + length, "{\"sensor\":%u,\"value\":%u}", n, server.registers[3 * n]);
    compress(&client.connection.outgoing, report, length);
    for (uint8_t turn = 0; client.connection.state != DONE && turn < 100; turn++) {
        request(turn);
        poll(&server);
        poll(&client);
    }
    expand(&server.connection.incoming, copy);
    add_to_digest(strcmp(report, copy) ? 0 : crc16((uint8_t *)copy, length));
    if (is_last) {
        printf("%s\n%lu frames, %u bad, ", copy, (unsigned long)server.frames, server.bad_frames);
        printf("%u resent, %u echoes, %08lx\n", client.resends, client.echoes, (unsigned long)digest[0]);
    }
}
