mkdir -p tests/s51/adc tests/s51/spy
cp "$ROOT/tests/_docs/main.c" tests/s51/adc
cat >tests/s51/spy/main.c <<'END'
enum { ST_IDLE, ST_BUSY } state = ST_BUSY;
typedef struct { enum { START, TICK } sig; int data; } event_t;
int history[2];
const void *volatile sent;
void put_str(const char *text) { sent = text; }
void post(const event_t *event) { sent = event; }
void leave(void)
{
    static const event_t tick = {TICK, 3};
    put_str("bye\n");
    post(&tick);
    state = ST_IDLE;
    history[1] = 4660;
}
void main(void) {}
END
