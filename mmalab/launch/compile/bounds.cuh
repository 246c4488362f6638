// A launch with as_written=True passes every subscript through `_bounds::_check`; as_written.py reads the report.
namespace mmalab_bounds {
__device__ __noinline__ inline void _overrun(long long _index, int _length, const char* _where) {
  printf("\nmmalab overrun|%s|%lld|%d|%d, %d, %d|%d, %d, %d\n", _where, _index, _length,
         blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z);
  __trap();
}
template <class _Tp, int _Beyond> struct _bounds {
  template <class _Ip> static __forceinline__ constexpr _Ip _check(_Ip _i, const char*) { return _i; }
};
template <class _Tp, int _Beyond> struct _bounds<_Tp&, _Beyond> : _bounds<_Tp, _Beyond> {};
template <class _Tp, unsigned long long _Np, int _Beyond> struct _bounds<_Tp[_Np], _Beyond> {
  template <class _Ip> static __forceinline__ constexpr _Ip _check(_Ip _i, const char* _where) {
    return (unsigned long long)_i < _Np + _Beyond ? _i : (_overrun((long long)_i, _Np, _where), _i);
  }
};
}
