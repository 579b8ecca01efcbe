mkdir -p tests/s51/names
cat >tests/s51/names/main.c <<'END'
#define BIT(n) (1 << (n))
#define PERCENT(n) ((n) * 255 / 100)
#define UART ((volatile __xdata struct uart *)0x8000)
struct uart { unsigned char data, status; };
struct { unsigned char limit; } cfg = {PERCENT(50)};
enum { ST_CLOSED, ST_OPEN, ST_HEATING } state = ST_OPEN;
unsigned char buffer[8];
void main(void) { UART->data = 0; }
END
