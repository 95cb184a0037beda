      program regions
      implicit none
      include 'VT.inc'
      integer class, state, place, counter, ierr
      character(len=20) name
      double precision bounds(2), value
      name = 'sweep'
      value = 4.5d0
      call vtinit(ierr)
      call vtclassdef('Solver', class, ierr)
      call vtfuncdef(name, class, state, ierr)
      call vtscldef('model.f', 12, place, ierr)
      call vtcountdef('heat', VT_NOCLASS, VT_COUNT_FLOAT, VT_ME, bounds,
     &                'K', counter, ierr)
      call vtbegin(state, ierr) ! own line
      call vtcountval(1, counter, value, ierr)
      call vtend(state, ierr)
      call vttraceoff()
      call vtbegin(state, ierr)
      call vtend(state, ierr)
      call vttraceon()
      call vtenter(state, place, ierr)
      ierr = -1
      call vtleave(VT_NOSCL, ierr)
      if (ierr /= VT_OK .or. vttimestamp() < vttimestart()) stop 1
      call vtfini(ierr)
      end
