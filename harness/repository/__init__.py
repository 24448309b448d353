"""Every use of git above the contract.

The user's checkout is only asked where `origin` is and how to log in there. All work happens in
a private mirror, where none of the user's hooks or settings apply.
"""
