mkdir -p tests/z80/meter tests/z80/report tests/z80/dig baselines/z80/report
cp "$ROOT/tests/core/source/_shared/meter.c" tests/z80/meter
cat >tests/z80/report/main.c <<'END'
#include <blessim.h>
void second(int n)
{
    printf("b=%d\n", n);
}
int main(void)
{
    puts("a=1");
    second(23);
    exit(0);
}
END
printf 'a=1\nb=22\n' >baselines/z80/report/stdout
cat >tests/z80/dig/main.c <<'END'
volatile int last;
int dig(int n) { return dig(n + 1) + last; }
void main(void) { dig(0); }
END
