/* A BASIC with floating point and strings. It tokenises a listing, and then interprets the tokens. */
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const char listing[] =
    "10 REM SIEVE, SORT, INTEGRAL, ORBIT AND TEXT\n"
    "20 FOR I=2 TO 30: @(I)=1: NEXT\n"
    "30 P=0: FOR I=2 TO 30: IF @(I)=0 THEN GOTO 60\n"
    "40 P=P+1: J=I+I\n"
    "50 WHILE J<=30: @(J)=0: J=J+I: WEND\n"
    "60 NEXT: PRINT \"PRIMES \";P\n"
    "70 FOR I=0 TO 7: READ X: @(I)=X+RND(5): NEXT\n"
    "80 DATA 31,4.5,15,92,-6,53,58,9.75\n"
    "90 FOR I=7 TO 1 STEP -1: FOR J=0 TO I-1\n"
    "100 IF @(J)>@(J+1) THEN GOSUB 400\n"
    "110 NEXT: NEXT: PRINT \"RANGE \";MIN(@(0),0);\" \";MAX(@(7),ABS(@(0)))\n"
    "120 S=0: FOR X=0.25 TO 1.5 STEP 0.25\n"
    "130 S=S+SIN(X)*EXP(-X/2)+LOG(1+X)*COS(X)-ATN(X)/SQR(X+1)+TAN(X/4)\n"
    "140 NEXT: PRINT \"AREA \";S/4\n"
    "150 X=1: Y=0: U=0: V=1.125: FOR T=1 TO 5\n"
    "160 R=(X*X+Y*Y)^1.5: U=U-X/R/8: V=V-Y/R/8: X=X+U/8: Y=Y+V/8\n"
    "170 ON T MOD 3+1 GOSUB 420,430,440\n"
    "180 NEXT: PRINT \"ORBIT \";X;\" \";Y;\" \";K\n"
    "190 A$=\"THE QUICK BROWN FOX\": B$=\"\": H=0\n"
    "200 FOR I=LEN(A$) TO 1 STEP -2: C$=MID$(A$,I,1)\n"
    "210 IF C$<>\" \" AND NOT C$>\"W\" THEN B$=B$+CHR$(ASC(C$)+32)\n"
    "220 H=(H*7+ASC(C$)) MOD 1009: NEXT\n"
    "230 PRINT LEFT$(B$,4)+\"-\"+RIGHT$(B$,3);\" \";H;\" \";VAL(STR$(INT(H/3))+\".5\")*SGN(-H)\n"
    "240 END\n"
    "400 T=@(J): @(J)=@(J+1): @(J+1)=T: RETURN\n"
    "420 K=K+1: RETURN\n"
    "430 K=K*2: RETURN\n"
    "440 IF K>=3 OR K<0 THEN K=K-0.5\n"
    "450 RETURN\n";

/* In the order of `keywords`. Tokens below 0x80 stand for themselves. */
enum {
    REM = 0x80, FOR, TO, STEP, NEXT, IF, THEN, GOTO, GOSUB, RETURN, ON, WHILE, WEND, PRINT, READ, DATA, END,
    OR, AND, NOT, LESS_EQUAL, MORE_EQUAL, UNEQUAL, MOD,
    SIN, COS, TAN, ATN, EXP, LOG, SQR, ABS, INT, SGN, RND, LEN, ASC, VAL, CHR, STR, ARRAY, MIN, MAX, LEFT, RIGHT, MID,
    NUMBER, TEXT, NEGATE, LINE
};

static const char *const keywords[] = {
    "REM", "FOR", "TO", "STEP", "NEXT", "IF", "THEN", "GOTO", "GOSUB", "RETURN", "ON", "WHILE", "WEND", "PRINT", "READ",
    "DATA", "END", "OR", "AND", "NOT", "<=", ">=", "<>", "MOD", "SIN", "COS", "TAN", "ATN", "EXP", "LOG", "SQR", "ABS",
    "INT", "SGN", "RND", "LEN", "ASC", "VAL", "CHR$", "STR$", "@", "MIN", "MAX", "LEFT$", "RIGHT$", "MID$",
};

struct token {
    uint8_t kind;
    union {
        float number;
        const char *text;
        uint16_t line;
    } as;
};

struct value {
    uint8_t is_text;
    float number;
    char text[24];
};

struct loop {
    struct token *body;
    float *counter, limit, step;
};

static struct token tokens[640], *token, *datum, *returns[4], *whiles[4];
static struct value values[8], *top;
static struct loop loops[4], *loop;
static float numbers[26], array[32];
static char texts[3][24], output[160], *printed;
static uint8_t calls, open_whiles;
static uint32_t seed;

static float parse_number(const char **from)
{
    const char *c = *from;
    float number = 0, scale = 1;
    while (isdigit(*c))
        number = number * 10 + (*c++ - '0');
    if (*c == '.')
        for (c++; isdigit(*c); scale *= 10)
            number = number * 10 + (*c++ - '0');
    *from = c;
    return number / scale;
}

/* Two decimals are fewer than rounding can reach. */
static char *format_number(char *to, float number)
{
    uint32_t cents = (uint32_t)(fabsf(number) * 100 + 0.5f);
    to += sprintf(to, "%s%lu", number < 0 ? "-" : "", (unsigned long)(cents / 100));
    return cents % 100 ? to + sprintf(to, ".%02u", (unsigned)(cents % 100)) : to;
}

static uint8_t find_keyword(const char **c)
{
    for (uint8_t n = 0; n < sizeof keywords / sizeof *keywords; n++) {
        if (*keywords[n] == **c && !strncmp(*c, keywords[n], strlen(keywords[n]))) {
            *c += strlen(keywords[n]);
            return REM + n;
        }
    }
    return *(*c)++;
}

static void tokenise(const char *c)
{
    for (token = tokens; *c; c++) {
        token->kind = LINE;
        token++->as.line = (uint16_t)parse_number(&c);
        while (*c != '\n') {
            if (*c == ' ') {
                c++;
            } else if (isdigit(*c)) {
                token->kind = NUMBER;
                token++->as.number = parse_number(&c);
            } else if (*c == '"') {
                token->kind = TEXT;
                token++->as.text = ++c;
                c = strchr(c, '"') + 1;
            } else if ((token->kind = find_keyword(&c)) == REM) {
                c = strchr(c, '\n');
            } else {
                token++;
            }
        }
    }
    token->kind = END;
}

static uint8_t precedence(uint8_t kind)
{
    switch (kind) {
    case OR: return 1;
    case AND: return 2;
    case NOT: return 3;
    case '=': case '<': case '>': case LESS_EQUAL: case MORE_EQUAL: case UNEQUAL: return 4;
    case '+': case '-': return 5;
    case '*': case '/': case MOD: return 6;
    case NEGATE: return 7;
    case '^': return 8;
    default: return 0;
    }
}

static void push_number(float number)
{
    (++top)->is_text = 0;
    top->number = number;
}

static void push_text(const char *text, uint8_t length)
{
    (++top)->is_text = 1;
    memmove(top->text, text, length);
    top->text[length] = 0;
}

static float combine(uint8_t kind, float a, float b)
{
    switch (kind) {
    case OR: return a != 0 || b != 0;
    case AND: return a != 0 && b != 0;
    case '=': return a == b;
    case '<': return a < b;
    case '>': return a > b;
    case LESS_EQUAL: return a <= b;
    case MORE_EQUAL: return a >= b;
    case UNEQUAL: return a != b;
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return a / b;
    case MOD: return (int32_t)a % (int32_t)b;
    case MIN: return a < b ? a : b;
    case MAX: return a > b ? a : b;
    default: return powf(a, b);
    }
}

static float function(uint8_t kind, float x)
{
    switch (kind) {
    case NOT: return x == 0;
    case NEGATE: return -x;
    case SIN: return sinf(x);
    case COS: return cosf(x);
    case TAN: return tanf(x);
    case ATN: return atanf(x);
    case EXP: return expf(x);
    case LOG: return logf(x);
    case SQR: return sqrtf(x);
    case ABS: return fabsf(x);
    case INT: return floorf(x);
    case SGN: return x < 0 ? -1 : x > 0;
    case ARRAY: return array[(uint8_t)x];
    default:
        seed = seed * 1103515245 + 12345;
        return (uint16_t)(seed >> 16) % (uint16_t)x;
    }
}

static void apply(uint8_t kind)
{
    struct value *last = top--;
    const char *text = last->text;
    switch (kind) {
    case LEN: push_number(strlen(text)); break;
    case ASC: push_number(*text); break;
    case VAL: push_number(parse_number(&text)); break;
    case CHR: last->text[0] = (char)last->number; push_text(text, 1); break;
    case STR: push_text(text, format_number(last->text, last->number) - text); break;
    case LEFT: top->text[(uint8_t)last->number] = 0; break;
    case RIGHT: text = top--->text; push_text(text + strlen(text) - (uint8_t)last->number, (uint8_t)last->number); break;
    case MID:
        text = top[-1].text;
        text += (uint8_t)top->number;
        top -= 2;
        push_text(--text, (uint8_t)last->number);
        break;
    default:
        if (kind == NOT || kind == NEGATE || (kind >= SIN && kind <= ARRAY)) {
            push_number(function(kind, last->number));
        } else if (!last->is_text) {
            top->number = combine(kind, top->number, last->number);
        } else if (kind == '+') {
            strcat(top->text, text);
        } else {
            int order = strcmp(top--->text, text);
            push_number(combine(kind, order, 0));
        }
    }
}

static void push_operand(void)
{
    if (token->kind == NUMBER) {
        push_number(token->as.number);
    } else if (token->kind == TEXT) {
        push_text(token->as.text, strchr(token->as.text, '"') - token->as.text);
    } else if (token[1].kind == '$') {
        const char *text = texts[token++->kind - 'A'];
        push_text(text, strlen(text));
    } else {
        push_number(numbers[token->kind - 'A']);
    }
}

/* By operator precedence, as the 8051's stack has no room for recursion. The result is in `top`. */
static float evaluate(void)
{
    static uint8_t waiting[16];
    uint8_t count = 0, depth = 0, wants_operand = 1;
    for (top = values;; token++) {
        uint8_t kind = token->kind, rank = precedence(kind);
        if (wants_operand) {
            if (kind == '-' || kind == NOT || kind == '(' || (kind >= SIN && kind <= MID)) {
                waiting[count++] = kind == '-' ? NEGATE : kind;
                depth += kind == '(';
            } else {
                push_operand();
                wants_operand = 0;
            }
            continue;
        }
        while (count && waiting[count - 1] != '(' && precedence(waiting[count - 1]) >= rank)
            apply(waiting[--count]);
        if (rank) {
            waiting[count++] = kind;
        } else if (!depth) {
            return top->number;
        } else if (kind == ')') {
            count--, depth--;
            if (count && waiting[count - 1] >= SIN && waiting[count - 1] <= MID)
                apply(waiting[--count]);
        }
        wants_operand = kind != ')';
    }
}

static void go_to(float line)
{
    uint16_t wanted = (uint16_t)line;
    for (token = tokens; token->kind != LINE || token->as.line != wanted; token++) {
    }
}

static void skip_to(uint8_t kind)
{
    while (token->kind != kind)
        token++;
}

static void assign(uint8_t name)
{
    if (name == ARRAY) {
        float *element = &array[(uint8_t)(token++, evaluate())];
        token += 2;
        *element = evaluate();
    } else if (token++->kind == '$') {
        token++;
        evaluate();
        strcpy(texts[name - 'A'], top->text);
    } else {
        numbers[name - 'A'] = evaluate();
    }
}

static void begin_loop(void)
{
    (++loop)->counter = &numbers[token->kind - 'A'];
    assign(token++->kind);
    token++;
    loop->limit = evaluate();
    loop->step = token->kind == STEP ? (token++, evaluate()) : 1;
    loop->body = token;
}

static void end_loop(void)
{
    float counter = *loop->counter += loop->step;
    if (loop->step > 0 ? counter <= loop->limit : counter >= loop->limit)
        token = loop->body;
    else
        loop--;
}

static void print(void)
{
    do {
        evaluate();
        printed = top->is_text ? printed + sprintf(printed, "%s", top->text) : format_number(printed, top->number);
    } while (token->kind == ';' && token++);
    *printed++ = '\n';
}

static void call(float line)
{
    while (token->kind != ':' && token->kind != LINE)
        token++;
    returns[calls++] = token;
    go_to(line);
}

static void read_datum(void)
{
    float *variable = &numbers[token++->kind - 'A'];
    struct token *after = token;
    token = datum;
    if (token->kind != ',')
        skip_to(DATA);
    token++;
    *variable = evaluate();
    datum = token;
    token = after;
}

static void interpret(void)
{
    for (token = datum = tokens, loop = loops;;) {
        uint8_t kind = token++->kind;
        switch (kind) {
        case LINE: case ':': case THEN: break;
        case FOR: begin_loop(); break;
        case NEXT: end_loop(); break;
        case IF: if (evaluate() == 0) skip_to(LINE); break;
        case GOTO: go_to(evaluate()); break;
        case GOSUB: call(evaluate()); break;
        case RETURN: token = returns[--calls]; break;
        case ON: kind = (uint8_t)evaluate(); call(token[2 * kind - 1].as.number); break;
        case WHILE:
            whiles[open_whiles] = token - 1;
            if (evaluate() != 0)
                open_whiles++;
            else
                skip_to(WEND), token++;
            break;
        case WEND: token = whiles[--open_whiles]; break;
        case PRINT: print(); break;
        case READ: read_datum(); break;
        case DATA: skip_to(LINE); break;
        case END: return;
        default: assign(kind);
        }
    }
}

static void basic_round(uint8_t is_last)
{
    memset(numbers, 0, sizeof numbers);
    printed = output;
    if (!tokens->kind)
        tokenise(listing);
    interpret();
    *printed = 0;
    if (is_last)
        printf("%s", output);
}
