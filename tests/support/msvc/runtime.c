// Stands for the static part of MSVC's C runtime, as far as a DLL with cudart_static.lib needs it.
typedef void (*Function)(void);

// The linker sorts the constructors between these two. One of them registers the fatbin.
__attribute__((section(".CRT$XCA"))) Function before_constructors[1];
__attribute__((section(".CRT$XCZ"))) Function after_constructors[1];

int _DllMainCRTStartup(void *module, unsigned reason, void *reserved) {
  enum { PROCESS_ATTACH = 1 };
  for (Function volatile *each = before_constructors; reason == PROCESS_ATTACH && each < after_constructors; each++)
    if (*each) (*each)();
  return 1;
}

int atexit(Function function) { return 0; }
int _fltused;

// Stack cookies and control flow guard, which check nothing here.
unsigned long long __security_cookie = 1;
void __security_check_cookie(void) {}
void __report_rangecheckfailure(void) {}
int __GSHandlerCheck(void) { return 1; }
__attribute__((naked)) static void dispatch(void) { __asm__("jmp *%rax"); }
Function __guard_check_icall_fptr = __security_check_cookie, __guard_dispatch_icall_fptr = dispatch;
__attribute__((naked)) void __chkstk(void) { __asm__("jmp ___chkstk_ms"); }

// The directory of thread-local storage, which the loader reads.
unsigned _tls_index;
__attribute__((section(".tls"))) char _tls_start = 0;
__attribute__((section(".tls$ZZZ"))) char _tls_end = 0;
static Function no_callbacks[1];
const struct {
  void *start, *end, *index, *callbacks;
  unsigned zero_fill, characteristics;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index, no_callbacks};

// cudart_static.lib imports this from kernel32, which lacks it under Wine 8. `cuwheel install` would notice.
void *__imp_CreateFileMappingNumaA;
