//! Steps from a frame to its caller by the rules in `.eh_frame`, boiled down to a few offsets for each
//! address.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, NativeEndian, Operation, Register,
    RegisterRule, UnwindContext, UnwindExpression, UnwindSection,
};

use crate::loader::Object;

#[cfg(not(target_arch = "aarch64"))]
const SP_FP_RA: [Register; 3] = [gimli::X86_64::RSP, gimli::X86_64::RBP, gimli::X86_64::RA];
#[cfg(target_arch = "aarch64")]
const SP_FP_RA: [Register; 3] = [gimli::AArch64::SP, gimli::AArch64::X29, gimli::AArch64::X30];

/// Leaves out the signature that some processors put in the top bits of a return address.
const ADDRESS_MASK: usize = if cfg!(target_arch = "aarch64") { (1 << 48) - 1 } else { usize::MAX };

#[derive(Clone, Copy, Debug, Default)]
pub struct Registers {
    /// Just past the instruction that the frame is at, as a return address is.
    pub pc: usize,
    pub sp: usize,
    pub fp: usize,
}

impl Registers {
    /// Those of the function that this is inlined into, good for as long as it has not returned. On other
    /// processors they are zero, and calls get no site.
    #[inline(always)]
    pub fn here() -> Self {
        let mut here = Self::default();
        // SAFETY: it only copies registers.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::asm!("mov rdx, rbp", "mov rcx, rsp", "lea rax, [rip]",
                out("rax") here.pc, out("rcx") here.sp, out("rdx") here.fp, options(nomem, preserves_flags));
        }
        // SAFETY: it only copies registers.
        #[cfg(target_arch = "aarch64")]
        unsafe {
            std::arch::asm!("mov x11, x29", "mov x10, sp", "adr x9, .",
                out("x9") here.pc, out("x10") here.sp, out("x11") here.fp, options(nomem, preserves_flags));
        }
        here
    }
}

/// What a step depends on, beside its frame's `pc` and `sp`.
#[derive(Clone, Copy)]
pub enum Input {
    Word {
        address: usize,
        value: usize,
    },
    /// Only matters if a later step uses the frame pointer.
    SavedFp {
        address: usize,
        value: usize,
    },
    Fp,
}

/// How to find the caller's stack pointer, which DWARF calls the CFA.
#[derive(Clone, Copy, Debug)]
enum Base {
    Sp,
    Fp,
    /// Saved near the frame pointer, by a function that realigns the stack.
    SavedAtFp,
}

/// Where the caller's frame pointer is.
#[derive(Clone, Copy, Debug)]
enum SavedFp {
    Unchanged,
    AtCfa(i32),
    AtFp(i32),
}

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    base: Base,
    offset: i32,
    return_address: i32,
    fp: SavedFp,
}

impl Rule {
    /// The rule for the frame that is to continue at `pc`. `None` for code without unwind data, with rules
    /// beyond ours, or at the end of the stack.
    ///
    /// # Safety
    /// `object` must stay loaded meanwhile.
    pub unsafe fn find(object: &Object, pc: usize) -> Option<Self> {
        let [sp, fp, ra] = SP_FP_RA;
        let index_address = object.ranges(libc::PT_GNU_EH_FRAME).next()?.start;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index_address as u64);
        // SAFETY: the caller's promise.
        let index = unsafe { object.memory_from(index_address)? };
        let index = EhFrameHdr::new(index, NativeEndian).parse(&bases, size_of::<usize>() as u8).ok()?;
        let frames_address = index.eh_frame_ptr().direct().ok()?;
        let bases = bases.set_eh_frame(frames_address);
        // SAFETY: the caller's promise.
        let frames = EhFrame::new(unsafe { object.memory_from(frames_address as usize)? }, NativeEndian);
        let entry =
            index.table()?.fde_for_address(&frames, &bases, pc as u64 - 1, EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&frames, &bases, &mut context, pc as u64 - 1).ok()?;

        // Compilers use one form of expression: the frame pointer plus an offset, perhaps dereferenced.
        let from_fp = |expression: &UnwindExpression<usize>, is_dereferenced: bool| {
            let mut operations =
                expression.get::<EndianSlice<'_, _>, _>(&frames).ok()?.operations(entry.cie().encoding());
            let Operation::RegisterOffset { register, offset, .. } = operations.next().ok()?? else {
                return None;
            };
            let fits = !is_dereferenced || matches!(operations.next(), Ok(Some(Operation::Deref { .. })));
            (register == fp && fits && matches!(operations.next(), Ok(None))).then_some(offset)
        };
        let (base, offset) = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } if *register == sp => (Base::Sp, *offset),
            CfaRule::RegisterAndOffset { register, offset } if *register == fp => (Base::Fp, *offset),
            CfaRule::RegisterAndOffset { .. } => return None,
            CfaRule::Expression(expression) => (Base::SavedAtFp, from_fp(expression, true)?),
        };
        let RegisterRule::Offset(return_address) = row.register(ra)? else { return None };
        let fp = match row.register(fp) {
            None | Some(RegisterRule::SameValue) => SavedFp::Unchanged,
            Some(RegisterRule::Offset(offset)) => SavedFp::AtCfa(offset.try_into().ok()?),
            Some(RegisterRule::Expression(expression)) => {
                SavedFp::AtFp(from_fp(&expression, false)?.try_into().ok()?)
            }
            Some(_) => return None,
        };
        Some(Self {
            base,
            offset: offset.try_into().ok()?,
            return_address: return_address.try_into().ok()?,
            fp,
        })
    }

    /// The caller's registers. However wrong the rule, it only reads between the frame and `stack_end`.
    ///
    /// # Safety
    /// That much must be readable, or else the rule must be right.
    #[inline(always)]
    pub unsafe fn step(
        self,
        frame: Registers,
        stack_end: usize,
        mut note: impl FnMut(Input),
    ) -> Option<Registers> {
        if !matches!(self.base, Base::Sp) || matches!(self.fp, SavedFp::AtFp(_)) {
            note(Input::Fp);
        }
        let mut read = |base: usize, offset: i32, is_fp: bool| {
            let address = base.wrapping_add_signed(offset as isize);
            let is_on_stack =
                frame.sp <= address && address < stack_end.saturating_sub(size_of::<usize>() - 1);
            // SAFETY: the caller's promise.
            let value = is_on_stack.then(|| unsafe { (address as *const usize).read_unaligned() })?;
            note(if is_fp { Input::SavedFp { address, value } } else { Input::Word { address, value } });
            Some(value)
        };
        let sp = match self.base {
            Base::Sp => frame.sp.wrapping_add_signed(self.offset as isize),
            Base::Fp => frame.fp.wrapping_add_signed(self.offset as isize),
            Base::SavedAtFp => read(frame.fp, self.offset, false)?,
        };
        let fp = match self.fp {
            SavedFp::Unchanged => frame.fp,
            SavedFp::AtCfa(offset) => read(sp, offset, true)?,
            SavedFp::AtFp(offset) => read(frame.fp, offset, true)?,
        };
        let pc = read(sp, self.return_address, false)? & ADDRESS_MASK;
        (sp > frame.sp).then_some(Registers { pc, sp, fp })
    }
}
