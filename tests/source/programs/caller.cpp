extern "C" void probe();

namespace grid {
template <class T> struct Halo {
    static void exchange(T)
    {
        probe(); // the call
    }
};
}

int main()
{
    grid::Halo<double>::exchange(1);
}
