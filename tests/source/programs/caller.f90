module halo
  interface
    subroutine probe() bind(c)
    end subroutine
  end interface
contains
  subroutine exchange()
    call probe() ! the call
  end subroutine
end module

program solver
  use halo
  call exchange() ! in the program
end program
