/* What Microsoft's headers and start-up code have, and Wine 8's lack. */
#pragma clang system_header
#include <complex.h>
#include <math.h>

int _fltused;
struct timeval;

typedef struct { long double _Val[2]; } _Lcomplex;
double creal(_Dcomplex), cimag(_Dcomplex);
float crealf(_Fcomplex), cimagf(_Fcomplex);
long double creall(_Lcomplex), cimagl(_Lcomplex);

#define _abs64 __builtin_llabs
#define atan2l atan2
#define cosl cos
#define expl exp
#define fabsl fabs
#define hypotl hypot
#define logl log
#define powl pow
#define sinl sin
#define sqrtl sqrt
